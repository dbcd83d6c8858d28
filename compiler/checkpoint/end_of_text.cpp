#include "compiler/checkpoint/end_of_text.h"

#include "compiler/checkpoint/model_files.h"
#include "runtime/support/error.h"
#include "runtime/support/log.h"

#include <set>

namespace ingot {
namespace {

void collectIds(const std::filesystem::path &path, int64_t vocabSize, std::set<uint32_t> &ids) {
  const Json value = member(readJsonObject(path), "eos_token_id");
  if (value.is_null())
    return;
  for (const Json &entry : value.is_array() ? value : Json::array({value})) {
    const std::optional<int64_t> id = wholeNumber(entry);
    if (!id)
      refuse("{}: eos_token_id is {}, but must be a token id, a list of them, or null",
             path.string(), describe(value));
    if (*id >= 0 && *id < vocabSize)
      ids.insert(static_cast<uint32_t>(*id));
    else
      log::warn("{}: eos_token_id {} is outside the vocabulary of {} tokens, so it ends no text",
                path.string(), *id, vocabSize);
  }
}

} // namespace

std::vector<uint32_t> readEndOfTextIds(const std::filesystem::path &folder, int64_t vocabSize) {
  std::set<uint32_t> ids;
  collectIds(folder / "config.json", vocabSize, ids);
  if (const auto path = folder / "generation_config.json"; isPresent(path))
    collectIds(path, vocabSize, ids);
  return {ids.begin(), ids.end()};
}

} // namespace ingot
