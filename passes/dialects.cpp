#include "kernels/common/emitter.h"
#include "passes/passes.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace ingot::passes {

void registerDialects(mlir::DialectRegistry &registry) {
  registry
      .insert<llm::LlmDialect, fused::FusedDialect, plan::PlanDialect, mlir::func::FuncDialect>();
  kernels::registerKernelDialects(registry);
}

} // namespace ingot::passes
