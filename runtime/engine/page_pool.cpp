#include "runtime/engine/page_pool.h"

#include <xxhash.h>

#include <array>
#include <random>

namespace ingot {

PagePool::PagePool(const ExecutorLimits &limits, bool cachesPrefixes)
    : limits(limits), cachesPrefixes(cachesPrefixes) {
  for (const CacheGroupLimits &group : limits.groups)
    groups.emplace_back(group.pages, limits.pageTokens);
  std::random_device entropy;
  salt_ = std::uniform_int_distribution<uint64_t>()(entropy);
}

uint64_t hashPage(uint64_t parent, std::span<const int32_t> tokens) {
  // As a seed alone, a small difference between parents could be cancelled by the tokens.
  const std::array<uint64_t, 2> parts = {
      parent, XXH3_64bits_withSeed(tokens.data(), tokens.size_bytes(), parent)};
  return XXH3_64bits(parts.data(), sizeof parts);
}

int64_t poolCapacity(const ExecutorLimits &limits) {
  int64_t capacity = INT32_MAX;
  for (const CacheGroupLimits &group : limits.groups)
    if (group.windowTokens == 0 || group.pages < group.pagesInWindow(limits.pageTokens))
      capacity = std::min(capacity, int64_t{group.pages} * limits.pageTokens);
  return capacity;
}

} // namespace ingot
