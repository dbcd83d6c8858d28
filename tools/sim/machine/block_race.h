#pragma once

#include "tools/sim/machine/fault.h"
#include "tools/sim/machine/lane.h"

#include <cstring>

namespace ingot::sim {

/// Lanes of one warp may store the same value to the same place, as clamped indices make them do:
/// the outcome is the same whichever wins.
inline bool repeatsWarpsStore(const Lane &lane, AccessRecord writer, uint32_t waveSize,
                              const uint8_t *memory, uint32_t bytes) {
  return threadOf(writer) / waveSize == lane.thread / waveSize &&
         std::memcmp(memory, lane.stored.data(), bytes) == 0;
}

/// A race with another thread of the lane's block.
[[noreturn]] inline void raiseBlockRace(const Lane &lane, std::string_view access,
                                        std::string_view otherAccess, AccessRecord other) {
  raiseFault(FaultKind::Race, "the {} races with a {} by thread {}: {}", access, otherAccess,
             threadOf(other),
             timeOf(other) == timeOf(lane.self)
                 ? "no barrier lies between them"
                 : "the barrier between them needs a release fence before it and an acquire fence "
                   "after it, of the workgroup's scope");
}

} // namespace ingot::sim
