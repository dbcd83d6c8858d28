#include "kernels/cpu/kernel.h"
#include "passes/passes.h"
#include "runtime/support/error.h"

using namespace mlir;

namespace ingot::passes {

#define GEN_PASS_DEF_GENERATEKERNELS
#include "passes/passes.h.inc"

namespace {

namespace cpu = kernels::cpu;

/// An epilogue sees one panel, so a panel must hold one part, or a chunk of each of two.
WalkResult checkSplit(llm::SplitOp split) {
  const llm::ArrangementAttr arrangement = split.getArrangement();
  const size_t partsInPanel =
      arrangement.getOrder() == llm::Order::Interleaved ? split.getParts().size() : 1;
  if (arrangement.getBlock() >= cpu::kChunk && arrangement.getBlock() * partsInPanel == cpu::kPanel)
    return WalkResult::advance();
  return split.emitOpError() << "has blocks that do not fill a panel of " << cpu::kPanel;
}

class GenerateKernels : public impl::GenerateKernelsBase<GenerateKernels> {
public:
  using GenerateKernelsBase::GenerateKernelsBase;
  GenerateKernels(cpu::Target target, bool exactResults) : target_(std::move(target)) {
    exact = exactResults;
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    kernels::registerKernelDialects(registry);
  }

  void runOnOperation() override {
    if (failed(generate(getOperation())))
      signalPassFailure();
  }

private:
  LogicalResult generate(ModuleOp module) {
    auto limits = module->getAttrOfType<llm::LimitsAttr>(llm::LimitsAttr::kName);
    if (!limits || limits.getPageTokens() % cpu::kStrip != 0)
      return module.emitError() << "kernels need " << llm::LimitsAttr::kName
                                << " with pages of a multiple of " << cpu::kStrip << " tokens";
    if (module.walk(checkSplit).wasInterrupted())
      return failure();
    try {
      if (!target_)
        target_ = cpu::findTarget(targetName);
    } catch (const Error &error) {
      return module.emitError() << error.what();
    }

    auto builder = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
    auto code = ModuleOp::create(builder, kCodeModule);
    const cpu::Options options{*target_, exact, limits.getPageTokens()};
    for (auto kernel : module.getOps<plan::KernelOp>())
      kernel.setGridAttr(cpu::generateKernel(kernel, code, options));
    return success();
  }

  std::optional<cpu::Target> target_;
};

} // namespace

std::unique_ptr<Pass> createGenerateKernels(cpu::Target target, bool exact) {
  return std::make_unique<GenerateKernels>(std::move(target), exact);
}

} // namespace ingot::passes
