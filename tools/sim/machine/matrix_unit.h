#pragma once

#include "tools/sim/machine/gpu_model.h"
#include "tools/sim/machine/host_kernel.h"

namespace ingot::sim {

/// D = A·B + C over the fragments in a whole warp's lanes, in the layout of the GPU's instruction.
/// Each result is its accumulator plus the products for k = 0, 1, ... 15, rounded to f32 after each
/// addition. Hardware keeps more bits, in an order that no vendor documents.
void multiplyFragments(const GpuModel &gpu, SiteKind instruction, Lane *warp);

} // namespace ingot::sim
