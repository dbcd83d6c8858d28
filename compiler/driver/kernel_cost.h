#pragma once

#include "dialects/plan/plan.h"
#include "runtime/plan/plan_generated.h"

namespace ingot {

/// Counts what one of the kernel's dispatches does. A multiply-add is two FLOPs, and any other
/// scalar operation one. Decoding a weight is not counted. `dispatches` is not empty.
fb::CostT countCost(plan::KernelOp kernel, llvm::ArrayRef<plan::DispatchOp> dispatches,
                    int64_t pageTokens);

} // namespace ingot
