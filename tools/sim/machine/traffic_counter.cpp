#include "tools/sim/machine/traffic_counter.h"

#include "tools/sim/machine/address.h"

#include <algorithm>
#include <bit>

namespace ingot::sim {
namespace {

constexpr uint64_t kSectorBytes = 32;
constexpr uint32_t kBanks = 32;
constexpr uint32_t kBankBytes = 4;

/// Sets the bits from `first` up to `end`, and counts those that were clear.
uint64_t markNew(uint64_t *bits, uint64_t first, uint64_t end) {
  uint64_t fresh = 0;
  while (first < end) {
    const uint64_t count = std::min(64 - first % 64, end - first);
    const uint64_t mask = ~uint64_t{0} >> (64 - count) << first % 64;
    fresh += std::popcount(mask & ~bits[first / 64]);
    bits[first / 64] |= mask;
    first += count;
  }
  return fresh;
}

/// A wider access than its alignment allows is split by the back end.
uint32_t laneWidth(Site site) { return std::min<uint32_t>(site.bytes, site.alignment); }

} // namespace

Traffic &Traffic::operator+=(const Traffic &other) {
  requests += other.requests;
  requestedBytes += other.requestedBytes;
  distinctBytes += other.distinctBytes;
  sectors += other.sectors;
  minimumSectors += other.minimumSectors;
  for (const auto &[width, bytes] : other.bytesByLaneWidth)
    bytesByLaneWidth[width] += bytes;
  return *this;
}

TrafficCounter::TrafficCounter(const DeviceMemory &memory, const KernelLayout &layout,
                               uint32_t waveSize)
    : memory_(memory), layout_(layout), waveSize_(waveSize), requests_(layout.sites.size()) {}

void TrafficCounter::addRequest(uint32_t site) {
  std::vector<uint64_t> &places = requests_[site].places;
  if (places.empty())
    activeSites_.push_back(site);
  places.resize(places.size() + waveSize_, kInactive);
}

void TrafficCounter::finishWarp() {
  for (const uint32_t index : activeSites_) {
    const Site site = layout_.sites[index];
    Requests &requests = requests_[index];
    for (size_t start = 0; start < requests.places.size(); start += waveSize_) {
      const std::span request(&requests.places[start], waveSize_);
      if (site.kind == SiteKind::LoadShared || site.kind == SiteKind::StoreShared)
        countShared(request, site);
      else
        countGlobal(request, site);
    }
    requests.places.clear();
    requests.executions = {};
  }
  activeSites_.clear();
}

void TrafficCounter::countGlobal(std::span<uint64_t> addresses, Site site) {
  if (!std::ranges::is_sorted(addresses))
    std::ranges::sort(addresses);
  // Inactive lanes sort last. Constant tables are not counted.
  for (auto first = addresses.begin(); first != addresses.end() && *first != kInactive;) {
    const auto end = std::upper_bound(first, addresses.end(), *first | (kSlotBytes - 1));
    if (DeviceMemory::isDeviceAddress(*first))
      countAllocation({first, end}, site);
    first = end;
  }
}

void TrafficCounter::countAllocation(std::span<const uint64_t> sortedAddresses, Site site) {
  const DeviceRange allocation = *memory_.allocationAt(sortedAddresses.front());
  Directions &directions = allocations_[allocation.address];
  auto &[traffic, touched] =
      site.kind == SiteKind::LoadGlobal ? directions.loads : directions.stores;
  if (!touched)
    touched.emplace(allocation.bytes / 8 + sizeof(uint64_t), Pages::Content::Zero);

  uint64_t bytes = 0;
  uint64_t nextSector = 0;
  for (size_t lane = 0; lane < sortedAddresses.size();) {
    // One run of adjacent or overlapping accesses.
    const uint64_t first = offsetOf(sortedAddresses[lane]);
    uint64_t end = first;
    while (lane < sortedAddresses.size() && offsetOf(sortedAddresses[lane]) <= end)
      end = offsetOf(sortedAddresses[lane++]) + site.bytes;
    bytes += end - first;
    traffic.distinctBytes += markNew(touched->data<uint64_t>(), first, end);
    const uint64_t endSector = (end + kSectorBytes - 1) / kSectorBytes;
    traffic.sectors += endSector - std::max(nextSector, first / kSectorBytes);
    nextSector = endSector;
  }
  ++traffic.requests;
  traffic.requestedBytes += bytes;
  traffic.minimumSectors += (bytes + kSectorBytes - 1) / kSectorBytes;
  traffic.bytesByLaneWidth[laneWidth(site)] += bytes;
}

/// Both vendors serve 128 bytes a pass: 32 neighbouring lanes of up to 4 bytes, 16 of 8, or 8 of
/// 16. Lanes that want the same word share it.
void TrafficCounter::countShared(std::span<const uint64_t> positions, Site site) {
  ++sharedRequests_;
  const uint32_t words = (site.bytes + kBankBytes - 1) / kBankBytes;
  const size_t lanesInPass = kBanks / std::bit_ceil(words);
  for (size_t first = 0; first < positions.size(); first += lanesInPass) {
    std::array<uint8_t, kBanks> depth = {};
    std::array<std::array<uint32_t, kBanks>, kBanks> wanted;
    uint8_t passes = 1;
    for (const uint64_t position : positions.subspan(first, lanesInPass)) {
      for (uint32_t i = 0; i < words && position != kInactive; ++i) {
        const auto word = static_cast<uint32_t>(position / kBankBytes + i);
        const uint32_t bank = word % kBanks;
        uint32_t *const end = wanted[bank].data() + depth[bank];
        if (std::find(wanted[bank].data(), end, word) == end) {
          *end = word;
          passes = std::max(passes, ++depth[bank]);
        }
      }
    }
    bankConflicts_ += passes - 1;
  }
}

void TrafficCounter::addTo(Counters &counters) const {
  for (const auto &[address, directions] : allocations_) {
    counters.byAllocation[address] = {directions.loads.traffic, directions.stores.traffic};
    counters.loads += directions.loads.traffic;
    counters.stores += directions.stores.traffic;
  }
  counters.sharedRequests = sharedRequests_;
  counters.bankConflicts = bankConflicts_;
}

} // namespace ingot::sim
