#pragma once

#include "runtime/engine/page_allocator.h"

namespace ingot {

/// The pages of all of an executor's cache groups. An executor may have only one. Not thread-safe.
struct PagePool {
  PagePool(const ExecutorLimits &limits, bool cachesPrefixes);

  /// The parent of a sequence's first page. It keeps the prefixes of the two RoPE variants apart.
  uint64_t rootHash(bool longRope) const { return salt_ + (longRope ? 1 : 0); }

  ExecutorLimits limits;
  bool cachesPrefixes;
  std::vector<PageAllocator> groups;

private:
  /// Secret, so that nobody can choose prompts whose hashes collide.
  uint64_t salt_;
};

uint64_t hashPage(uint64_t parent, std::span<const int32_t> tokens);

/// The most tokens that a sequence can compute with the pool to itself, whatever the context.
int64_t poolCapacity(const ExecutorLimits &limits);

} // namespace ingot
