#pragma once

#include "tools/sim/machine/address.h"
#include "tools/sim/machine/host_kernel.h"
#include "tools/sim/machine/lane.h"

namespace ingot::sim {

/// The shared memory of the block that runs. Accesses throw Faults. Not thread-safe.
class SharedMemory {
public:
  SharedMemory(const KernelLayout &layout, uint32_t waveSize, bool tracksRaces);

  /// Records of earlier blocks need no clearing, being older than anything a lane compares with.
  void poison();

  /// The position of an access within the block's shared memory.
  uint32_t locate(uint64_t address, Site site) const {
    const uint64_t slot = slotOf(Space::Shared, address);
    if (slot >= variables_.size() || offsetOf(address) + site.bytes > variables_[slot].bytes ||
        ((address | variables_[slot].alignment) & (site.alignment - 1)) != 0) [[unlikely]]
      raiseNotAllowed(address, site);
    return variables_[slot].offset + offsetOf(address);
  }

  const uint8_t *load(Lane &lane, uint32_t position, Site site) {
    for (Granule &granule : granules(position, site)) {
      if (!isOrderedBefore(granule.writer, lane)) [[unlikely]]
        raiseRace(lane, position, site, "write", granule.writer);
      if (threadOf(granule.reader) != lane.thread)
        granule.otherReader = granule.reader;
      granule.reader = lane.self;
    }
    lane.unreleased = true;
    return data() + position;
  }

  uint8_t *store(Lane &lane, uint32_t position, Site site);

private:
  /// A run of bytes that every store of the kernel covers wholly or not at all.
  struct Granule {
    AccessRecord writer = 0;
    AccessRecord reader = 0;
    AccessRecord otherReader = 0; ///< The last read by a thread other than `reader`'s.
  };

  uint8_t *data() { return reinterpret_cast<uint8_t *>(halves_.data()); }

  std::span<Granule> granules(uint32_t position, Site site) {
    if (granules_.empty())
      return {};
    return {&granules_[position >> granuleShift_],
            &granules_[(position + site.bytes - 1) >> granuleShift_] + 1};
  }

  [[noreturn]] void raiseNotAllowed(uint64_t address, Site site) const;
  [[noreturn]] void raiseRace(const Lane &lane, uint32_t position, Site site,
                              std::string_view otherAccess, AccessRecord other) const;

  std::span<const SharedVariable> variables_;
  uint32_t waveSize_;
  int granuleShift_;
  bool written_ = false;
  std::vector<uint16_t> halves_;
  std::vector<Granule> granules_; ///< Empty when races are not tracked.
};

} // namespace ingot::sim
