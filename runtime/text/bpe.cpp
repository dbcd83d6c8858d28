#include "runtime/text/bpe.h"

#include "runtime/text/unicode.h"

#include <algorithm>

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
      merges_(arrayOf(bpe.merges())),
      mergeStarts_(bpe.merge_starts()->data(), bpe.merge_starts()->size()),
      wholeWords_(arrayOf(bpe.whole_words())) {
  requireIntact(std::ssize(mergeStarts_) == table_.size() + 1 &&
                    std::ranges::is_sorted(mergeStarts_) && mergeStarts_.back() == merges_.size(),
                "the index of merges does not match the merges");
  for (const Merge &merge : merges_) {
    table_.requireToken(merge.right());
    table_.requireToken(merge.result());
  }
  for (const Character &character : characters_)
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

const Merge *BpeModel::findMerge(int32_t left, int32_t right) const {
  const uint32_t start = mergeStarts_[left];
  return findSorted(merges_.subspan(start, mergeStarts_[left + 1] - start), right, &Merge::right);
}

void BpeEncoder::splitIntoCharacters(std::string_view word) {
  symbols_.clear();
  bool afterUnknown = false;
  while (!word.empty()) {
    const Utf8Sequence character = firstSequence(word);
    word.remove_prefix(character.size);
    std::optional<int32_t> id = model_->findCharacter(character.codePoint);
    const bool unknown = !id;
    if (unknown && !(afterUnknown && model_->fusesUnknown()))
      id = model_->unknownId();
    afterUnknown = unknown;
    const auto index = static_cast<int32_t>(symbols_.size());
    if (id)
      symbols_.push_back({*id, index - 1, index + 1, nullptr});
  }
  if (!symbols_.empty())
    symbols_.back().next = kNone;
}

void BpeEncoder::proposeMerge(int32_t index) {
  Symbol &symbol = symbols_[index];
  symbol.merge =
      symbol.next == kNone ? nullptr : model_->findMerge(symbol.id, symbols_[symbol.next].id);
  if (symbol.merge != nullptr) {
    heap_.push_back({symbol.merge->rank(), index});
    std::ranges::push_heap(heap_, std::greater());
  }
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
  while (!heap_.empty()) {
    std::ranges::pop_heap(heap_, std::greater());
    const Candidate best = heap_.back();
    heap_.pop_back();
    const Merge *merge = symbols_[best.symbol].merge;
    if (merge != nullptr && merge->rank() == best.rank)
      applyMerge(best.symbol);
  }
  for (int32_t index = 0; index != kNone; index = symbols_[index].next)
    ids.push_back(symbols_[index].id);
}

} // namespace ingot::text
