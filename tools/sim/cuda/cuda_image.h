#pragma once

#include "tools/sim/machine/gpu_model.h"

#include <string_view>

namespace ingot::sim {

/// Dialect::acceptImage for a cubin, or for PTX with its final NUL.
std::string_view acceptCudaImage(const void *image, const GpuModel &gpu, int driverVersion);

} // namespace ingot::sim
