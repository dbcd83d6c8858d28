#pragma once

#include "runtime/device/executor.h"
#include "runtime/engine/page_allocator.h"

namespace ingot {

/// The free pages of an executor's caches. An executor may have only one. Not thread-safe.
struct PagePool {
  explicit PagePool(const ExecutorLimits &limits)
      : pageTokens(limits.pageTokens), groups(limits.cacheGroups, PageAllocator(limits.pages)) {}

  int32_t pageTokens;
  std::vector<PageAllocator> groups;
};

/// Tokens, and the pages that cache those that have been computed. The pool must outlive it. Not
/// thread-safe.
class Sequence {
public:
  Sequence(PagePool &pool, std::vector<int32_t> tokens);
  Sequence(Sequence &&) noexcept = default;
  Sequence &operator=(Sequence &&) = delete;
  ~Sequence() { truncate(0); }

  int32_t length() const { return static_cast<int32_t>(tokens_.size()); }
  int32_t computed() const { return computed_; }
  int32_t pending() const { return length() - computed_; }

  void append(int32_t token) { tokens_.push_back(token); }

  /// What chunks with logits ask of the device from now on.
  void setDraw(const std::optional<abi::SamplingRow> &draw) { draw_ = draw; }

  /// The next `count` pending tokens as part of a step, with pages taken for them. Valid until the
  /// sequence changes.
  StepSequence nextChunk(int32_t count, int32_t logitRows);

  /// Records that the step with that chunk has run.
  void advance(int32_t count) { computed_ += count; }

  /// Drops all but the first `count` tokens, and gives back the pages that they alone used.
  void truncate(int32_t count) noexcept;

private:
  PagePool *pool_;
  std::vector<int32_t> tokens_;
  int32_t computed_ = 0;
  std::vector<PageTable> pageTables_;
  std::optional<abi::SamplingRow> draw_;
};

} // namespace ingot
