#pragma once

#include "tools/sim/machine/gpu_model.h"

#include <string_view>

namespace ingot::sim {

/// Dialect::acceptImage for a code object that is not in a bundle.
std::string_view acceptHipImage(const void *image, const GpuModel &gpu, int driverVersion);

} // namespace ingot::sim
