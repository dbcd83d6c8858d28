#pragma once

#include "tools/sim/machine/access_record.h"
#include "tools/sim/machine/pages.h"

#include <array>

namespace ingot::sim {

class Executor;

constexpr uint32_t kMaxThreads = kThreadMask + 1;
constexpr uint32_t kMaxWaveSize = 64;
constexpr uint32_t kMaxAccessBytes = 16;

/// One GPU thread. Generated code reads and writes these fields at their offsets.
struct alignas(64) Lane {
  void *context = nullptr; ///< Of its fiber, while that waits.
  Lane *next = nullptr;    ///< The one of its warp that runs after it.
  Executor *executor = nullptr;
  uint32_t site = 0; ///< Where it waits.
  uint32_t thread = 0;
  uint32_t blockX = 0;
  uint32_t blockY = 0;
  AccessRecord self = 0;
  /// Its block's accesses before this one happen before its own.
  AccessRecord visible = 0;
  bool unreleased = false; ///< Whether it has made an access since its last release fence.

  // Results have fields of their own: a lane writes its next operands before others have resumed.
  uint32_t shuffleValue = 0;
  uint32_t shuffleSource = 0;
  uint32_t shuffleResult = 0;
  uint64_t skippedMatrixInstructions = 0;
  std::array<uint8_t, kMaxAccessBytes> stored = {}; ///< The value of the store being checked.
  alignas(32) std::array<float, 8> c = {};
  std::array<float, 8> d = {};
  std::array<float, 16> a = {};
  std::array<float, 16> b = {};
};

/// Whether an access by a thread of the lane's block happens before the lane's next.
inline bool isOrderedBefore(AccessRecord access, const Lane &lane) {
  return access < lane.visible || threadOf(access) == lane.thread;
}

/// The lanes of one block and their stacks, reused by every launch. Not thread-safe.
class LanePool {
public:
  /// Just over a power of two, or the stacks' tops would share a few sets of the cache and the TLB.
  static constexpr uint64_t kStackBytes = (1 << 20) + 4096 + 17 * 64;

  Lane *lanes() { return lanes_.data(); }

  uint8_t *stackTop(uint32_t thread) const { return stacks_.data() + (thread + 1) * kStackBytes; }

private:
  std::vector<Lane> lanes_ = std::vector<Lane>(kMaxThreads);
  Pages stacks_{kMaxThreads * kStackBytes, Pages::Content::Zero};
};

} // namespace ingot::sim
