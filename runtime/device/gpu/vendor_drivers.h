#pragma once

#include "runtime/device/gpu/driver.h"

/// The two implementations of GpuDriver, and what they share. Each vendor's functions exist only in
/// a build that found its headers.
namespace ingot {

struct CudaApi;
struct HipApi;

/// Over the system's library.
std::unique_ptr<GpuDriver> openCudaDriver();
std::unique_ptr<GpuDriver> openHipDriver();

/// Over any table.
std::unique_ptr<GpuDriver> makeCudaDriver(const CudaApi &api);
std::unique_ptr<GpuDriver> makeHipDriver(const HipApi &api);

inline void *asPointer(uint64_t number) {
  return reinterpret_cast<void *>(number); // NOLINT(performance-no-int-to-ptr): never dereferenced.
}

template <typename Node>
std::vector<Node> typedNodes(std::span<void *const> nodes) {
  std::vector<Node> typed;
  for (void *node : nodes)
    typed.push_back(static_cast<Node>(node));
  return typed;
}

/// In bytes a second. Absent if a factor is not known, which drivers report as 0.
inline std::optional<double> peakBandwidth(int clockKhz, int busBits, int transfersPerClock) {
  if (clockKhz <= 0 || busBits <= 0 || transfersPerClock <= 0)
    return std::nullopt;
  return 1e3 * clockKhz * transfersPerClock * busBits / 8;
}

} // namespace ingot
