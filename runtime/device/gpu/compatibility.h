#pragma once

#include "runtime/device/gpu/driver.h"
#include "runtime/plan/plan.h"

/// Which of a plan's code a GPU can run. Asks nothing of the driver.
namespace ingot {

/// Of the programs that `gpu` can run, the one for the newest architecture. Refuses a plan that has
/// none, and says what to recompile with.
const fb::Program &chooseGpuProgram(const Plan &plan, const GpuInfo &gpu);

/// Whether the program has a cubin for the device: one of its major version, and no newer.
bool cubinRunsOn(const fb::Program &program, const GpuInfo &gpu);

/// The value of --target that suits the device.
std::string targetFor(const GpuInfo &gpu);

/// "x86-64-v3, cuda:sm_86".
std::string listTargets(const Plan &plan);

} // namespace ingot
