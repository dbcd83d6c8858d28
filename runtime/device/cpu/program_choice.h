#pragma once

#include "runtime/device/cpu/host_cpu.h"
#include "runtime/plan/plan.h"

namespace ingot {

/// Of the programs that `host` can run, the one that uses the most features. Refuses a plan that
/// has none, naming what is missing.
const fb::Program &chooseCpuProgram(const Plan &plan, const HostCpu &host);

} // namespace ingot
