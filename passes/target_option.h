#pragma once

#include "kernels/target.h"

#include <mlir/IR/Location.h>

namespace ingot::passes {

/// The target that a pass was given, or else the one that its option names.
mlir::FailureOr<kernels::Target> resolveTarget(const std::optional<kernels::Target> &given,
                                               llvm::StringRef name, mlir::Location location);

} // namespace ingot::passes
