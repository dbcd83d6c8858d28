#include "compiler/checkpoint/end_of_text.h"

#include "compiler/checkpoint/model_files.h"
#include "runtime/support/error.h"
#include "runtime/support/log.h"

#include <set>

namespace ingot {
namespace {

/// The ids that are within the vocabulary. Not thread-safe.
class IdSet {
public:
  explicit IdSet(int64_t vocabSize) : vocabSize_(vocabSize) {}

  void add(int64_t id, const std::string &place) {
    if (id >= 0 && id < vocabSize_)
      ids_.insert(static_cast<uint32_t>(id));
    else
      log::warn("{} {} is outside the vocabulary of {} tokens, so it ends no text", place, id,
                vocabSize_);
  }

  /// `prefix` is the file's name, and the path to `config` within it.
  void addFrom(const Json &config, const std::string &prefix) {
    const std::string place = prefix + "eos_token_id";
    const Json &value = member(config, "eos_token_id");
    if (value.is_null())
      return;
    for (const Json &entry : value.is_array() ? value : Json::array({value})) {
      const std::optional<int64_t> id = wholeNumber(entry);
      if (!id)
        refuse("{} is {}, but must be a token id, a list of them, or null", place, describe(value));
      add(*id, place);
    }
  }

  std::vector<uint32_t> sorted() const { return {ids_.begin(), ids_.end()}; }

private:
  int64_t vocabSize_;
  std::set<uint32_t> ids_;
};

} // namespace

std::vector<uint32_t> readEndOfTextIds(const std::filesystem::path &folder, int64_t vocabSize,
                                       std::span<const int32_t> fromTokenizer) {
  IdSet ids(vocabSize);
  const std::filesystem::path configPath = folder / "config.json";
  const Json config = readJsonObject(configPath);
  ids.addFrom(config, configPath.string() + ": ");
  ids.addFrom(member(config, "text_config"), configPath.string() + ": text_config.");
  if (const auto path = folder / "generation_config.json"; isPresent(path))
    ids.addFrom(readJsonObject(path), path.string() + ": ");
  for (const int32_t id : fromTokenizer)
    ids.add(id, "the tokenizer's end-of-text id");
  return ids.sorted();
}

} // namespace ingot
