#pragma once

#include "runtime/text/merge_queue.h"
#include "runtime/text/token_table.h"

#include <optional>
#include <vector>

namespace ingot::text {

/// The tables of a byte-pair encoding. Thread-safe.
class BpeModel {
public:
  /// Refuses damaged tables.
  BpeModel(const fb::text::Bpe &bpe, const TokenTable &table);

  std::optional<int32_t> findWholeWord(std::string_view word) const;
  std::optional<int32_t> findCharacter(char32_t codePoint) const;
  std::optional<int32_t> findFallbackByte(char byte) const;
  const fb::text::Merge *findMerge(int32_t left, int32_t right) const;
  std::optional<int32_t> unknownId() const { return bpe_->unknown_id(); }
  bool fusesUnknown() const { return bpe_->fuse_unknown(); }

private:
  const fb::text::Bpe *bpe_;
  TokenTable table_;
  std::span<const fb::text::Character> characters_;
  std::span<const fb::text::Character> fallbackBytes_;
  std::span<const fb::text::Merge> merges_;
  std::span<const uint32_t> mergeStarts_;
  std::span<const fb::text::Word> wholeWords_;
};

/// Turns words into ids, reusing its memory from one to the next. Not thread-safe.
class BpeEncoder {
public:
  explicit BpeEncoder(const BpeModel &model) : model_(&model) {}

  /// `word` must be valid UTF-8 of under 2 GiB. Takes O(n log queue().peakRuns()) time.
  void encode(std::string_view word, std::vector<int32_t> &ids);

  const MergeQueue &queue() const { return queue_; }

private:
  static constexpr int32_t kNone = -1;

  /// A node of a linked list in which merging keeps the left node.
  struct Symbol {
    int32_t id;
    int32_t previous;
    int32_t next;
    /// With the next symbol; null if there is no such merge, or this symbol is gone.
    const fb::text::Merge *merge;
  };

  void appendSymbol(int32_t id);
  void splitIntoCharacters(std::string_view word);
  void proposeMerge(int32_t index);
  void applyMerge(int32_t index);

  const BpeModel *model_;
  std::vector<Symbol> symbols_;
  /// A candidate is stale once its symbol's merge has another rank.
  MergeQueue queue_;
};

} // namespace ingot::text
