#pragma once

#include "tools/sim/machine/global_access.h"
#include "tools/sim/machine/machine.h"
#include "tools/sim/machine/shared_memory.h"
#include "tools/sim/machine/traffic_counter.h"

#include <exception>
#include <random>

namespace ingot::sim {

/// Runs one launch. Blocks run one after another, and a block's warps each run to the next barrier.
/// A warp's lanes are fibers that hand over to each other at every warp intrinsic; the last to
/// arrive performs it for all. Not thread-safe.
class Executor {
public:
  Executor(const GpuModel &gpu, DeviceMemory &memory, LanePool &pool, const Kernel &kernel,
           const HostKernel &code, std::span<const DeviceAddress> arguments,
           const LaunchOptions &options);

  LaunchResult run(Dim3 grid);

  /// The functions that generated code calls.
  static std::vector<HostSymbol> hooks();

private:
  friend struct Hooks;

  static constexpr uint32_t kExit = ~uint32_t{0};

  void linkLanes();
  void runBlock(uint32_t x, uint32_t y);
  void runWarp(uint32_t warp);
  void passBarrier();
  /// Gives the fiber to run next: the warp's first again, or the scheduler.
  Lane *finishWarpStep() noexcept;
  void performWarpIntrinsic(SiteKind kind);
  void checkConverged(const Lane &one, const Lane &other) const;
  std::string where() const;

  const GpuModel &gpu_;
  DeviceMemory &memory_;
  LanePool &pool_;
  const HostKernel &code_;
  const Site *sites_;
  std::span<const DeviceAddress> arguments_;
  const LaunchOptions &options_;
  std::span<Lane> lanes_;
  std::mt19937_64 random_;
  std::shared_ptr<OperationRecord> launch_;
  GlobalAccess global_;
  SharedMemory shared_;
  std::optional<TrafficCounter> traffic_;
  Counters counters_;

  std::vector<Lane *> firstLanes_; ///< By warp.
  std::vector<uint32_t> warpOrder_;
  std::span<Lane> warp_; ///< The one that runs.
  Lane scheduler_;       ///< Stands for the caller's stack. Its `next` is the warp's first lane.
  /// The block's accesses before this one were released by their threads before a barrier.
  AccessRecord published_ = 0;
  bool blockStored_ = false;
  /// No exception can pass through generated code, so a failed lane leaves it here.
  std::exception_ptr failure_;
  const Lane *failedLane_ = nullptr;
};

} // namespace ingot::sim
