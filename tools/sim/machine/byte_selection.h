#pragma once

#include "tools/sim/machine/host_kernel.h"

namespace ingot::sim {

/// PTX's prmt.b32 in its default mode, and AMD's v_perm_b32.
std::vector<HostSymbol> byteSelectionLibrary();

} // namespace ingot::sim
