#pragma once

#include "compiler/codegen/function_resources.h"
#include "compiler/driver/options.h"
#include "dialects/plan/plan.h"
#include "kernels/target.h"
#include "runtime/plan/plan_generated.h"

#include <mlir/IR/BuiltinOps.h>

namespace ingot {

/// Copies a planned module into the plan file's schema, all but the numbers of its segments.
std::unique_ptr<fb::ProgramT> describeProgram(mlir::ModuleOp module, const kernels::Target &target,
                                              bool synthetic);

/// Gives each launch what its function takes, where that is known.
void describeResources(const ResourcesBySymbol &resources, fb::ProgramT &program);

/// The module's weights, in the order of their offsets. Each starts where the last one ends.
llvm::SmallVector<llm::WeightOp> weightsInOrder(mlir::ModuleOp module);

/// The limits must be settled.
std::unique_ptr<fb::LimitsT> describeLimits(const CompileOptions &options);

} // namespace ingot
