#pragma once

#include "dialects/llm/llm.h"
#include "kernels/target.h"
#include "runtime/plan/plan_generated.h"

namespace ingot::packing {

/// Tells the runtime how to fill a weight with random values, sized so that
/// activations stay near 1 at any depth.
std::vector<std::unique_ptr<fb::FillT>> syntheticFills(llm::WeightOp weight,
                                                       const kernels::Target &target);

} // namespace ingot::packing
