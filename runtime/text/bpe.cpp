#include "runtime/text/bpe.h"

#include "runtime/text/unicode.h"

#include <algorithm>
#include <utility>

namespace ingot::text {
namespace {

using fb::text::Character;
using fb::text::Merge;
using fb::text::Word;

template <typename T, typename Key, typename KeyOf>
const T *findSorted(std::span<const T> entries, const Key &key, KeyOf keyOf) {
  const auto found = std::ranges::lower_bound(entries, key, {}, keyOf);
  return found != entries.end() && std::invoke(keyOf, *found) == key ? &*found : nullptr;
}

} // namespace

BpeModel::BpeModel(const fb::text::Bpe &bpe, const TokenTable &table)
    : bpe_(&bpe), table_(table), characters_(arrayOf(bpe.characters())),
      fallbackBytes_(arrayOf(bpe.fallback_bytes())), merges_(arrayOf(bpe.merges())),
      mergeStarts_(bpe.merge_starts()->data(), bpe.merge_starts()->size()),
      wholeWords_(arrayOf(bpe.whole_words())) {
  requireIntact(std::ssize(mergeStarts_) == table_.size() + 1 &&
                    std::ranges::is_sorted(mergeStarts_) && mergeStarts_.back() == merges_.size(),
                "the index of merges does not match the merges");
  for (const Merge &merge : merges_) {
    table_.requireToken(merge.right());
    table_.requireToken(merge.result());
  }
  for (const std::span<const Character> characters : {characters_, fallbackBytes_})
    for (const Character &character : characters)
      table_.requireToken(character.id());
  for (const Word &word : wholeWords_) {
    table_.requireSlice(word.spelling());
    table_.requireToken(word.id());
  }
  if (unknownId())
    table_.requireToken(*unknownId());
}

std::optional<int32_t> BpeModel::findWholeWord(std::string_view word) const {
  const Word *found = findSorted(wholeWords_, word,
                                 [&](const Word &entry) { return table_.text(entry.spelling()); });
  return found ? std::optional(found->id()) : std::nullopt;
}

std::optional<int32_t> BpeModel::findCharacter(char32_t codePoint) const {
  const Character *found = findSorted(characters_, uint32_t{codePoint}, &Character::code_point);
  return found ? std::optional(found->id()) : std::nullopt;
}

std::optional<int32_t> BpeModel::findFallbackByte(char byte) const {
  const Character *found =
      findSorted(fallbackBytes_, uint32_t{static_cast<uint8_t>(byte)}, &Character::code_point);
  return found ? std::optional(found->id()) : std::nullopt;
}

const Merge *BpeModel::findMerge(int32_t left, int32_t right) const {
  const uint32_t start = mergeStarts_[left];
  return findSorted(merges_.subspan(start, mergeStarts_[left + 1] - start), right, &Merge::right);
}

void BpeEncoder::appendSymbol(int32_t id) {
  const auto index = static_cast<int32_t>(symbols_.size());
  symbols_.push_back({id, index - 1, index + 1, nullptr});
}

void BpeEncoder::splitIntoCharacters(std::string_view word) {
  symbols_.clear();
  // As in `tokenizers`, an unknown token waits for the next known character, and bytes overtake it.
  std::optional<int32_t> waiting;
  const auto release = [&] {
    if (waiting)
      appendSymbol(*std::exchange(waiting, std::nullopt));
  };
  const auto hasToken = [&](char byte) { return model_->findFallbackByte(byte).has_value(); };
  while (!word.empty()) {
    const Utf8Sequence character = firstSequence(word);
    const std::string_view bytes = word.substr(0, character.size);
    word.remove_prefix(character.size);
    if (const std::optional<int32_t> id = model_->findCharacter(character.codePoint)) {
      release();
      appendSymbol(*id);
    } else if (std::ranges::all_of(bytes, hasToken)) {
      for (const char byte : bytes)
        appendSymbol(*model_->findFallbackByte(byte));
    } else {
      if (!model_->fusesUnknown())
        release();
      waiting = model_->unknownId();
    }
  }
  release();
  if (!symbols_.empty())
    symbols_.back().next = kNone;
}

void BpeEncoder::proposeMerge(int32_t index) {
  Symbol &symbol = symbols_[index];
  symbol.merge =
      symbol.next == kNone ? nullptr : model_->findMerge(symbol.id, symbols_[symbol.next].id);
  if (symbol.merge != nullptr)
    queue_.push({symbol.merge->rank(), index});
}

void BpeEncoder::applyMerge(int32_t index) {
  Symbol &left = symbols_[index];
  Symbol &right = symbols_[left.next];
  left.id = left.merge->result();
  left.next = right.next;
  right.merge = nullptr;
  if (left.next != kNone)
    symbols_[left.next].previous = index;
  if (left.previous != kNone)
    proposeMerge(left.previous);
  proposeMerge(index);
}

void BpeEncoder::encode(std::string_view word, std::vector<int32_t> &ids) {
  if (const std::optional<int32_t> id = model_->findWholeWord(word)) {
    ids.push_back(*id);
    return;
  }
  splitIntoCharacters(word);
  if (symbols_.empty())
    return;
  for (int32_t index = 0; index != kNone; index = symbols_[index].next)
    proposeMerge(index);
  while (!queue_.empty()) {
    const MergeQueue::Candidate best = queue_.pop();
    const Merge *merge = symbols_[best.symbol].merge;
    if (merge != nullptr && merge->rank() == best.rank)
      applyMerge(best.symbol);
  }
  for (int32_t index = 0; index != kNone; index = symbols_[index].next)
    ids.push_back(symbols_[index].id);
}

} // namespace ingot::text
