#include "passes/target_option.h"

#include "runtime/support/error.h"

#include <mlir/IR/Diagnostics.h>

namespace ingot::passes {

mlir::FailureOr<kernels::Target> resolveTarget(const std::optional<kernels::Target> &given,
                                               llvm::StringRef name, mlir::Location location) {
  try {
    return given ? *given : kernels::Target::find(name);
  } catch (const Error &error) {
    return mlir::emitError(location) << error.what();
  }
}

} // namespace ingot::passes
