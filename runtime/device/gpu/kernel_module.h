#pragma once

#include "runtime/device/gpu/driver.h"
#include "runtime/plan/plan.h"

namespace ingot {

/// A program's code on a device. The context and the plan must outlive it. Immutable.
class KernelModule {
public:
  /// Loads the cubin if there is one that the driver takes, and else the code segment. Refuses code
  /// that the driver does not take, or that lacks a kernel.
  KernelModule(GpuContext &context, const Plan &plan, const fb::Program &program,
               const GpuInfo &gpu);

  void *function(uint32_t bucket, uint32_t kernel) const { return functions_[bucket][kernel]; }

private:
  void load(GpuContext &context, const fb::Program &program, Bytes image);

  GpuContext::Handle module_;
  std::vector<std::vector<void *>> functions_;
};

} // namespace ingot
