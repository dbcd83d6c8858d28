#pragma once

#include "runtime/device/executor.h"
#include "runtime/device/gpu/device_memory.h"
#include "runtime/device/gpu/kernel_module.h"
#include "runtime/support/error.h"

namespace ingot {

/// Starts a step's kernels. What it is made from must outlive it. Only timing allocates
/// after construction. Not thread-safe.
class Launcher {
public:
  /// Builds a graph for each bucket, unless `eager`.
  Launcher(GpuContext &context, const fb::Program &program, const KernelModule &module,
           const DeviceMemory &memory, bool eager);

  /// Queues one graph. If eager, it runs each kernel and waits, so that a fault names its kernel.
  void launch(int32_t tokens);

  /// Runs each kernel and waits, so each time includes a launch.
  StepTimes launchTimed(int32_t tokens);

private:
  struct Graph {
    GpuContext::Handle description;
    GpuContext::Handle executable;
  };

  uint32_t bucketFor(int32_t tokens) const;
  void launchAndWait(uint32_t bucket, uint32_t dispatch);
  KernelLaunch launchOf(uint32_t bucket, uint32_t dispatch);
  Graph buildGraph(uint32_t bucket);
  [[noreturn]] void failIn(uint32_t bucket, uint32_t dispatch, const Error &cause) const;

  GpuContext &context_;
  const fb::Program &program_;
  const KernelModule &module_;
  /// Every dispatch's parameters, a pointer to each, and where each dispatch's start.
  std::vector<DeviceAddress> arguments_;
  std::vector<void *> parameters_;
  std::vector<size_t> firstParameters_;
  std::vector<Graph> graphs_;
};

} // namespace ingot
