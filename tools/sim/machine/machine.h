#pragma once

#include "tools/sim/machine/counters.h"
#include "tools/sim/machine/device_memory.h"
#include "tools/sim/machine/fault.h"
#include "tools/sim/machine/gpu_model.h"
#include "tools/sim/machine/module.h"
#include "tools/sim/machine/operation.h"

namespace ingot::sim {

struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;
};

enum class LaunchMode {
  Check, ///< Computes, with every check.
  Count, ///< Also counts memory traffic, which is slower.
  /// Counts, but stores wrong values: matrix instructions and shuffles do nothing, and races are
  /// not tracked. Bounds, alignment and barriers are still checked.
  CountOnly,
};

struct LaunchOptions {
  uint64_t seed = 0; ///< Chooses the order of blocks, warps and lanes.
  LaunchMode mode = LaunchMode::Check;
  /// With CountOnly: runs at most this many blocks, spread evenly over the grid. 0 runs all.
  uint64_t sampleBlocks = 0;
  Unordered unordered = {};
};

struct LaunchResult {
  Counters counters;
  Operation operation;
};

class LanePool;

/// One simulated GPU. Everything finishes before the call returns. Not thread-safe, but any thread
/// may make the next call.
class Machine {
public:
  /// Copy one of gpuModels() and change it for a card with, say, less memory.
  explicit Machine(const GpuModel &gpu);
  ~Machine();

  const GpuModel &gpu() const { return gpu_; }
  DeviceMemory &memory() { return memory_; }

  /// The checks that need no execution: limits, block size, the number of arguments, and that each
  /// is null or points into an allocation. Throws a Fault.
  void checkLaunch(const Kernel &kernel, Dim3 grid, Dim3 block,
                   std::span<const DeviceAddress> arguments) const;

  /// checkLaunch, then runs the kernel. A Fault names the kernel, block, thread and address.
  LaunchResult launch(const Kernel &kernel, Dim3 grid, Dim3 block,
                      std::span<const DeviceAddress> arguments, const LaunchOptions &options = {});

private:
  GpuModel gpu_;
  DeviceMemory memory_;
  std::unique_ptr<LanePool> lanes_;
};

} // namespace ingot::sim
