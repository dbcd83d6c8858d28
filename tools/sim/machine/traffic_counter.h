#pragma once

#include "tools/sim/machine/counters.h"
#include "tools/sim/machine/host_kernel.h"
#include "tools/sim/machine/lane.h"

#include <optional>

namespace ingot::sim {

/// Joins the accesses of lanes, which run one after another, into the requests that their warp
/// would make: each lane's nth execution of an instruction belongs to its nth request.
/// Not thread-safe.
class TrafficCounter {
public:
  TrafficCounter(const DeviceMemory &memory, const KernelLayout &layout, uint32_t waveSize);

  /// `place` is a checked global address, or a position in shared memory.
  void note(const Lane &lane, uint32_t site, uint64_t place) {
    Requests &requests = requests_[site];
    const uint32_t index = lane.thread & (waveSize_ - 1);
    const size_t start = size_t{requests.executions[index]++} * waveSize_;
    if (start == requests.places.size()) [[unlikely]]
      addRequest(site);
    requests.places[start + index] = place;
  }

  /// Call when a warp stops, before another runs.
  void finishWarp();
  void addTo(Counters &counters) const;

private:
  static constexpr uint64_t kInactive = ~uint64_t{0};

  struct Requests {
    std::vector<uint64_t> places; ///< A wave of them for each request.
    std::array<uint32_t, kMaxWaveSize> executions = {};
  };

  struct Direction {
    Traffic traffic;
    std::optional<Pages> touched; ///< A bit for each byte.
  };

  struct Directions {
    Direction loads;
    Direction stores;
  };

  void addRequest(uint32_t site);
  void countGlobal(std::span<uint64_t> addresses, Site site);
  void countAllocation(std::span<const uint64_t> sortedAddresses, Site site);
  void countShared(std::span<const uint64_t> positions, Site site);

  const DeviceMemory &memory_;
  const KernelLayout &layout_;
  uint32_t waveSize_;
  std::vector<Requests> requests_; ///< By site.
  std::vector<uint32_t> activeSites_;
  std::map<DeviceAddress, Directions> allocations_;
  uint64_t sharedRequests_ = 0;
  uint64_t bankConflicts_ = 0;
};

} // namespace ingot::sim
