#include "compiler/hub/model_files.h"

#include "compiler/checkpoint/weight_names.h"
#include "compiler/hub/names.h"
#include "runtime/support/error.h"
#include "runtime/support/json.h"

#include <set>

namespace ingot::hub {
namespace {

std::set<std::string> shardsNamedBy(const std::filesystem::path &index) {
  const Json content = readJsonObject(index);
  const auto map = content.find("weight_map");
  if (map == content.end() || !map->is_object())
    refuse("{} has no weight_map object", index.string());
  std::set<std::string> shards;
  for (const auto &[tensor, shard] : map->items()) {
    const std::string name = shard.is_string() ? shard.get<std::string>() : "";
    if (!isSafeRelativePath(name) || !isWeightFileName(name))
      refuse("{} puts {} in {}, which is not a weight file inside the model", index.string(),
             describe(tensor), describe(shard));
    shards.insert(name);
  }
  return shards;
}

void gatherTokenizer(const FileProvider &provide) {
  for (const char *file : {"tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
                           "chat_template.json"})
    provide(file, Need::Optional);
  if (provide("chat_template.jinja", Need::Optional))
    provide("additional_chat_templates/tool_use.jinja", Need::Optional);
  if (!provide("tokenizer.json", Need::IfItExists))
    for (const char *file : {"tokenizer.model", "merges.txt", "vocab.json"})
      provide(file, Need::Optional);
}

/// Takes the first of `names` that the model has.
bool gatherWeights(const std::filesystem::path &folder, const std::vector<std::string> &names,
                   const FileProvider &provide) {
  for (const std::string &name : names) {
    if (!provide(name, Need::Optional))
      continue;
    if (isShardIndex(name))
      for (const std::string &shard : shardsNamedBy(folder / name))
        provide(shard, Need::Required);
    return true;
  }
  return false;
}

} // namespace

// A file that is needed comes after the optional ones that go with it. So a cache that has it is
// not missing those through an interrupted download.
bool gatherModelFiles(const std::filesystem::path &folder, const std::string &name,
                      const ModelRequest &request, const FileProvider &provide) {
  for (const char *file : {"generation_config.json", "quantize_config.json", "quant_config.json",
                           "hf_quant_config.json"})
    provide(file, Need::Optional);
  provide("config.json", Need::Required);
  if (request.tokenizer)
    gatherTokenizer(provide);
  if (!request.weights)
    return true;
  const WeightNames names = weightNames(folder, std::filesystem::path(name).filename());
  return gatherWeights(folder, names.safetensors, provide) ||
         gatherWeights(folder, names.pickles, provide);
}

} // namespace ingot::hub
