#pragma once

#include "tools/sim/machine/host_kernel.h"

namespace ingot::sim {

/// The GPUs' approximate functions, and the conversions that LLVM calls on a host without
/// instructions for 16-bit floats. Not every system's compiler library has or exports those.
std::vector<HostSymbol> floatLibrary();

} // namespace ingot::sim
