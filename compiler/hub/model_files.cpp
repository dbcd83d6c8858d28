#include "compiler/hub/model_files.h"

#include "compiler/hub/names.h"
#include "runtime/support/error.h"
#include "runtime/support/json.h"

#include <set>

namespace ingot::hub {
namespace {

constexpr const char *kIndex = "model.safetensors.index.json";

std::set<std::string> shardsNamedBy(const std::filesystem::path &index) {
  const Json content = readJsonObject(index);
  const auto map = content.find("weight_map");
  if (map == content.end() || !map->is_object())
    refuse("{} has no weight_map object", index.string());
  std::set<std::string> shards;
  for (const auto &[tensor, shard] : map->items()) {
    const std::string name = shard.is_string() ? shard.get<std::string>() : "";
    if (!isSafeRelativePath(name) || !name.ends_with(".safetensors"))
      refuse("{} puts {} in {}, which is not a safetensors file inside the model", index.string(),
             describe(tensor), describe(shard));
    shards.insert(name);
  }
  return shards;
}

} // namespace

// A file that is needed comes after the optional ones that go with it. So a cache that has it is
// not missing those through an interrupted download.
bool gatherModelFiles(const std::filesystem::path &folder, const ModelRequest &request,
                      const FileProvider &provide) {
  provide("generation_config.json", Need::Optional);
  provide("config.json", Need::Required);
  if (request.tokenizer) {
    for (const char *file : {"tokenizer_config.json", "special_tokens_map.json",
                             "added_tokens.json", "chat_template.jinja", "chat_template.json"})
      provide(file, Need::Optional);
    provide("tokenizer.json", Need::IfItExists);
  }
  if (!request.weights || provide("model.safetensors", Need::Optional))
    return true;
  if (!provide(kIndex, Need::Optional))
    return false;
  for (const std::string &shard : shardsNamedBy(folder / kIndex))
    provide(shard, Need::Required);
  return true;
}

} // namespace ingot::hub
