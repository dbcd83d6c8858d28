#pragma once

#include "tools/sim/machine/address.h"
#include "tools/sim/machine/allocation.h"
#include "tools/sim/machine/host_kernel.h"
#include "tools/sim/machine/lane.h"

namespace ingot::sim {

/// Checks one launch's accesses to global and constant memory, and gives their host addresses.
/// Throws Faults. Not thread-safe.
class GlobalAccess {
public:
  /// The last of the launch's blocks is the one that runs.
  GlobalAccess(DeviceMemory &memory, const KernelLayout &layout, const OperationRecord &launch,
               Unordered unordered, uint32_t waveSize, bool tracksRaces);

  [[gnu::always_inline]] const uint8_t *load(const Lane &lane, uint64_t address, Site site) const {
    const Allocation *allocation = allowed(address, site);
    if (allocation == nullptr) [[unlikely]]
      return loadConstant(address, site);
    const uint64_t offset = offsetOf(address);
    if (allocation->writes && !allocation->writes->allBefore(offset, site.bytes, ordered_))
        [[unlikely]]
      checkWriters(lane, *allocation, address, site);
    return allocation->host + offset;
  }

  uint8_t *store(Lane &lane, uint64_t address, Site site);

private:
  Allocation *allowed(uint64_t address, Site site) const {
    Allocation *allocation = memory_.find(slotOf(Space::Global, address));
    return allocation != nullptr && offsetOf(address) + site.bytes <= allocation->bytes &&
                   (address & (site.alignment - 1)) == 0
               ? allocation
               : nullptr;
  }

  void logHostWrite(const OperationRecord &operation);
  const uint8_t *loadConstant(uint64_t address, Site site) const;
  [[noreturn]] void raiseNotAllowed(uint64_t address, Site site) const;
  void checkWriters(const Lane &lane, const Allocation &allocation, uint64_t address,
                    Site site) const;

  DeviceMemory &memory_;
  const KernelLayout &layout_;
  const OperationRecord &launch_;
  Unordered unordered_;
  uint32_t waveSize_;
  bool tracksRaces_;
  /// Every write before this one happens before the launch.
  AccessRecord ordered_;
};

} // namespace ingot::sim
