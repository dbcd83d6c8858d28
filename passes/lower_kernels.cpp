#include "kernels/common/emitter.h"
#include "passes/passes.h"

#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/LLVMCommon/ConversionTarget.h>
#include <mlir/Conversion/LLVMCommon/TypeConverter.h>
#include <mlir/Conversion/MathToLLVM/MathToLLVM.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Conversion/UBToLLVM/UBToLLVM.h>
#include <mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Math/Transforms/Passes.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

using namespace mlir;

namespace ingot::passes {

#define GEN_PASS_DEF_LOWERKERNELS
#include "passes/passes.h.inc"

namespace {

/// fma(a, b, c) -> a * b + c, where LLVM would otherwise call fmaf.
LogicalResult splitFma(math::FmaOp op, PatternRewriter &rewriter) {
  const Value product = arith::MulFOp::create(rewriter, op.getLoc(), op.getA(), op.getB());
  rewriter.replaceOpWithNewOp<arith::AddFOp>(op, product, op.getC());
  return success();
}

/// Each of these is one instruction on every target.
WalkResult checkNeedsNoLibrary(Operation *op) {
  if (!(isa_and_nonnull<math::MathDialect>(op->getDialect()) || isa<arith::RemFOp>(op)) ||
      isa<math::FmaOp, math::AbsFOp, math::SqrtOp, math::FloorOp, math::CopySignOp>(op))
    return WalkResult::advance();
  return op->emitOpError() << "would call a maths library, which kernels cannot import";
}

class LowerKernels : public impl::LowerKernelsBase<LowerKernels> {
public:
  using LowerKernelsBase::LowerKernelsBase;

  void getDependentDialects(DialectRegistry &registry) const override {
    kernels::registerKernelDialects(registry);
    registry.insert<cf::ControlFlowDialect>();
  }

  void runOnOperation() override {
    auto code = getOperation().lookupSymbol<ModuleOp>(kCodeModule);
    if (code && (failed(expandMaths(code)) || failed(convertToLlvm(code))))
      signalPassFailure();
  }

private:
  LogicalResult expandMaths(ModuleOp code) {
    RewritePatternSet patterns(&getContext());
    populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
      return name == math::ExpOp::getOperationName() || name == math::TanhOp::getOperationName() ||
             name == math::ErfOp::getOperationName();
    });
    if (!hasFma)
      patterns.add(splitFma);
    if (failed(applyPatternsGreedily(code, std::move(patterns))))
      return failure();
    return failure(code.walk(checkNeedsNoLibrary).wasInterrupted());
  }

  LogicalResult convertToLlvm(ModuleOp code) {
    const LLVMTypeConverter types(&getContext());
    RewritePatternSet patterns(&getContext());
    populateSCFToControlFlowConversionPatterns(patterns);
    cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
    arith::populateArithToLLVMConversionPatterns(types, patterns);
    populateMathToLLVMConversionPatterns(types, patterns);
    populateVectorToLLVMConversionPatterns(types, patterns);
    ub::populateUBToLLVMConversionPatterns(types, patterns);
    LLVMConversionTarget target(getContext());
    target.addLegalOp<ModuleOp>();
    return applyFullConversion(code, target, std::move(patterns));
  }
};

} // namespace
} // namespace ingot::passes
