#include "passes/passes.h"

#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <mlir/Transforms/Passes.h>

namespace ingot::passes {
#define GEN_PASS_REGISTRATION
#include "passes/passes.h.inc"
} // namespace ingot::passes

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  ingot::passes::registerDialects(registry);
  ingot::passes::registerIngotPasses();
  mlir::registerTransformsPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs passes on Ingot's dialects\n", registry));
}
