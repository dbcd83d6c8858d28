#pragma once

#include "compiler/families/model_spec.h"
#include "dialects/llm/llm.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

namespace ingot {

/// Writes one step of the model in the `llm` dialect. `cacheStorage` is f32, f16 or i8.
mlir::OwningOpRef<mlir::ModuleOp> buildModule(const spec::Model &model, llm::LimitsAttr limits,
                                              mlir::Type cacheStorage);

} // namespace ingot
