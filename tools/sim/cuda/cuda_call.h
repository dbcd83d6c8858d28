#pragma once

#include "tools/sim/driver/gate.h"

#include <cuda.h>

namespace ingot::sim {

/// Passes an entry point's body through the Gate, under its name without any "_v2".
CUresult cudaCall(std::string_view symbol, CallKind kind, const Gate::Body &body);

} // namespace ingot::sim
