#pragma once

#include <cstdint>
#include <map>

namespace ingot::sim {

/// Loads, or stores, of global memory. A request is one instruction of one warp.
struct Traffic {
  uint64_t requests = 0;
  uint64_t requestedBytes = 0; ///< Lanes of a request that share an address count once.
  uint64_t distinctBytes = 0;  ///< Over the whole launch.
  uint64_t sectors = 0;        ///< Of 32 bytes, summed over requests.
  uint64_t minimumSectors = 0; ///< Had each request been contiguous and aligned.
  /// requestedBytes, by the bytes that a lane moves at once: no more than its stated alignment.
  std::map<uint32_t, uint64_t> bytesByLaneWidth;

  Traffic &operator+=(const Traffic &other);
};

struct AllocationTraffic {
  Traffic loads;
  Traffic stores;
};

/// What one launch did. From `storingBlocks` on, only the `blocksRun` are counted.
struct Counters {
  uint64_t blocks = 0;
  uint64_t threads = 0;
  uint64_t blocksRun = 0;          ///< Fewer than `blocks` only when sampling.
  uint64_t storingBlocks = 0;      ///< Those that stored to global memory, so did not exit at once.
  uint64_t matrixInstructions = 0; ///< One for a whole warp.

  // The rest stays zero in LaunchMode::Check.
  Traffic loads;
  Traffic stores;
  std::map<uint64_t, AllocationTraffic> byAllocation; ///< By the allocation's device address.
  uint64_t sharedRequests = 0;
  uint64_t bankConflicts = 0; ///< Extra passes over 32 banks of 4 bytes.
};

} // namespace ingot::sim
