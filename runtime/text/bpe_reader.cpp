#include "runtime/text/bpe_reader.h"

#include "runtime/text/byte_alphabet.h"
#include "runtime/text/unicode.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_set>

namespace ingot::text {
namespace {

void refuseUnsupportedOptions(const Setting &model) {
  // Files from early versions of `tokenizers` leave the type out.
  const bool untypedBpe = model["type"].isNull() && !model["merges"].isNull();
  if (!untypedBpe && model["type"].string() != "BPE")
    model["type"].reject("Ingot supports only BPE");
  if (model["byte_fallback"].boolean(false))
    model["byte_fallback"].reject("Ingot supports only byte-level BPE");
  if (const Setting dropout = model["dropout"]; !dropout.isNull() && dropout.json() != 0)
    dropout.reject("Ingot does not tokenize at random");
  for (const char *key : {"continuing_subword_prefix", "end_of_word_suffix"})
    if (!model[key].isNull() && !model[key].string().empty())
      model[key].reject("Ingot supports only an empty one");
}

/// A merge is written as ["left", "right"] or as "left right".
std::pair<std::string_view, std::string_view> readMerge(const Setting &merge) {
  if (merge.json().is_array() && merge.json().size() == 2)
    return {merge[0].string(), merge[1].string()};
  if (!merge.json().is_string() || std::ranges::count(merge.string(), ' ') != 1)
    merge.reject("must be two tokens");
  const std::string_view text = merge.string();
  const size_t space = text.find(' ');
  return {text.substr(0, space), text.substr(space + 1)};
}

void readMerges(const Setting &merges, const Vocabulary &vocabulary, size_t tokenCount,
                fb::text::BpeT &bpe) {
  if (!merges.json().is_array())
    merges.reject("must be an array");
  std::map<std::pair<int32_t, int32_t>, fb::text::Merge> byPair;
  for (uint32_t rank = 0; rank < merges.json().size(); ++rank) {
    const Setting merge = merges[rank];
    if (merge.json().is_string() && merge.string().starts_with("#version"))
      continue;
    const auto idOf = [&](std::string_view spelling) {
      const auto found = vocabulary.find(spelling);
      if (found == vocabulary.end())
        merge.reject(describe(spelling) + " is not in the vocabulary");
      return found->second;
    };
    const auto [left, right] = readMerge(merge);
    const std::pair pair{idOf(left), idOf(right)};
    // A repeated pair takes its last rank.
    byPair[pair] = {pair.second, rank, idOf(std::string(left).append(right))};
  }
  bpe.merge_starts.assign(tokenCount + 1, 0);
  for (const auto &[pair, merge] : byPair) {
    ++bpe.merge_starts[pair.first + 1];
    bpe.merges.push_back(merge);
  }
  std::partial_sum(bpe.merge_starts.begin(), bpe.merge_starts.end(), bpe.merge_starts.begin());
}

bool spellsEveryByte(const Vocabulary &vocabulary) {
  for (int byte = 0; byte < 256; ++byte) {
    std::string spelling;
    appendSpelledBytes(spelling, std::string(1, static_cast<char>(byte)));
    if (!vocabulary.contains(spelling))
      return false;
  }
  return true;
}

} // namespace

Vocabulary readVocabulary(const Setting &model) {
  refuseUnsupportedOptions(model);
  const Setting entries = model["vocab"];
  if (!entries.json().is_object() || entries.json().empty())
    entries.reject("must be an object of tokens and their ids");
  Vocabulary vocabulary;
  std::unordered_set<int32_t> taken;
  for (const auto &entry : entries.json().get_ref<const Json::object_t &>()) {
    const Setting id = entries[entry.first];
    if (!taken.insert(id.tokenId()).second)
      id.reject("another token has that id");
    vocabulary.emplace(entry.first, id.tokenId());
  }
  return vocabulary;
}

void readBpe(const Setting &model, const Vocabulary &vocabulary, fb::text::TokenizerT &tokenizer) {
  tokenizer.bpe = std::make_unique<fb::text::BpeT>();
  fb::text::BpeT &bpe = *tokenizer.bpe;
  readMerges(model["merges"], vocabulary, tokenizer.tokens.size(), bpe);

  // UTF-8 sorts by code point, so one order serves both tables.
  std::vector<std::pair<std::string_view, int32_t>> sorted(vocabulary.begin(), vocabulary.end());
  std::ranges::sort(sorted);
  const bool ignoreMerges = model["ignore_merges"].boolean(false);
  for (const auto &[spelling, id] : sorted) {
    if (!spelling.empty() && firstSequence(spelling).size == spelling.size())
      bpe.characters.emplace_back(firstSequence(spelling).codePoint, id);
    if (ignoreMerges)
      bpe.whole_words.emplace_back(addToPool(tokenizer, spelling), id);
  }

  bpe.fuse_unknown = model["fuse_unk"].boolean(false);
  if (const Setting unknown = model["unk_token"]; !unknown.isNull()) {
    if (const auto found = vocabulary.find(unknown.string()); found != vocabulary.end())
      bpe.unknown_id = found->second;
    else if (!spellsEveryByte(vocabulary))
      unknown.reject("the vocabulary lacks both it and some bytes");
  }
}

fb::text::Slice addToPool(fb::text::TokenizerT &tokenizer, std::string_view bytes) {
  const size_t offset = tokenizer.pool.size();
  tokenizer.pool.insert(tokenizer.pool.end(), bytes.begin(), bytes.end());
  return {static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes.size())};
}

} // namespace ingot::text
