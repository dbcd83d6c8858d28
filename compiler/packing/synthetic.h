#pragma once

#include "kernels/target.h"
#include "runtime/plan/plan_generated.h"

#include <mlir/IR/BuiltinTypes.h>

namespace ingot::packing {

/// Tells the runtime how to fill a weight of this type with random values, sized so that
/// activations stay near 1 at any depth.
std::vector<std::unique_ptr<fb::FillT>> syntheticFills(mlir::RankedTensorType type,
                                                       const kernels::Target &target);

} // namespace ingot::packing
