#include "runtime/engine/sequence.h"

#include "runtime/support/arithmetic.h"

#include <algorithm>

namespace ingot {

Sequence::Sequence(PagePool &pool, std::vector<int32_t> tokens)
    : pool_(&pool), tokens_(std::move(tokens)), pageTables_(pool.groups.size()) {}

StepSequence Sequence::nextChunk(int32_t count, int32_t logitRows) {
  const int64_t pages = ceilDiv(computed_ + count, pool_->pageTokens);
  for (size_t group = 0; group < pageTables_.size(); ++group)
    while (std::ssize(pageTables_[group]) < pages)
      pageTables_[group].push_back(pool_->groups[group].allocate());
  return {.tokens = std::span(tokens_).subspan(computed_, count),
          .firstPosition = computed_,
          .pageTables = pageTables_,
          .logitRows = logitRows,
          .draw = draw_};
}

void Sequence::truncate(int32_t count) noexcept {
  tokens_.erase(tokens_.begin() + std::min(count, length()), tokens_.end());
  computed_ = std::min(computed_, count);
  const int64_t pages = ceilDiv(computed_, pool_->pageTokens);
  for (size_t group = 0; group < pageTables_.size(); ++group)
    for (PageTable &table = pageTables_[group]; std::ssize(table) > pages; table.pop_back())
      pool_->groups[group].release(table.back());
}

} // namespace ingot
