// A matmul on a GPU rounds its input to 16 bits. Where nothing else reads that input, the kernel
// that makes it rounds it instead: once, and not in each of the matmul's blocks. No result changes.

#include "kernels/gpu/layout.h"
#include "passes/passes.h"

using namespace mlir;

namespace ingot::passes {

#define GEN_PASS_DEF_ROUNDACTIVATIONS
#include "passes/passes.h.inc"

namespace {

struct RoundActivations : impl::RoundActivationsBase<RoundActivations> {
  using RoundActivationsBase::RoundActivationsBase;

  /// The type that this use rounds to, or null if it is not a matmul's input.
  Type roundingOf(OpOperand &use) {
    auto matmul = dyn_cast<fused::MatmulOp>(use.getOwner()->getParentOp());
    if (!matmul || use.getOwner() != matmul.getPrologue().front().getTerminator())
      return {};
    return kernels::gpu::operandType(matmul.getWeight().getType(), wideRange);
  }

  void round(Value input) {
    const Type element = roundingOf(*input.use_begin());
    if (!llvm::all_of(input.getUses(), [&](OpOperand &use) { return roundingOf(use) == element; }))
      return;
    // Attention and its merge write the same buffer.
    SmallVector<Value> stored = {input};
    if (auto merge = input.getDefiningOp<fused::MergeAttentionOp>()) {
      if (!merge.getInput().hasOneUse() || !merge.getInput().getDefiningOp<fused::AttentionOp>())
        return;
      stored.push_back(merge.getInput());
    } else if (!isa_and_nonnull<fused::MatmulOp, fused::RowsOp>(input.getDefiningOp())) {
      return;
    }
    for (Value value : stored)
      value.setType(cast<RankedTensorType>(value.getType()).clone(element));
  }

  void runOnOperation() override {
    getOperation().walk([&](fused::MatmulOp matmul) { round(matmul.getInput()); });
  }
};

} // namespace
} // namespace ingot::passes
