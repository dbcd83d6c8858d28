#include "kernels/common/layout.h"
#include "passes/passes.h"
#include "passes/weight_uses.h"

#include <llvm/ADT/StringSwitch.h>

using namespace mlir;

namespace ingot::passes {

#define GEN_PASS_DEF_CHOOSEENCODINGS
#include "passes/passes.h.inc"

namespace {

/// Every logit passes through the head once, with no later layer to average its error.
bool isHead(Operation *reader) {
  auto linear = dyn_cast<llm::LinearOp>(reader);
  return linear && llm::domainOf(linear) == llm::Domain::LogitRows;
}

/// Learned positions are small, and are never streamed.
bool looksUpPositions(Operation *reader) {
  auto embed = dyn_cast<llm::EmbedOp>(reader);
  auto input = embed ? embed.getIndices().getDefiningOp<llm::InputOp>() : nullptr;
  return input && input.getKind() == llm::InputKind::Positions;
}

class ChooseEncodings : public impl::ChooseEncodingsBase<ChooseEncodings> {
public:
  using ChooseEncodingsBase::ChooseEncodingsBase;

  void runOnOperation() override {
    Builder builder(&getContext());
    const Type storage = llvm::StringSwitch<Type>(dtype)
                             .Case("f32", builder.getF32Type())
                             .Case("f16", builder.getF16Type())
                             .Case("bf16", builder.getBF16Type())
                             .Default({});
    if ((!storage && dtype != "auto") || (bits != 0 && bits != 4 && bits != 8)) {
      getOperation().emitError() << "bits must be 0, 4 or 8, and dtype auto, f32, f16 or bf16, not "
                                 << bits.getValue() << " and " << dtype.getValue();
      signalPassFailure();
      return;
    }
    const WeightUses uses(getOperation());
    for (auto weight : getOperation().getOps<llm::WeightOp>()) {
      if (weight.getType().getRank() == 1 || weight.getType().getEncoding())
        continue;
      if (cast<llm::SliceAttr>(weight.getSlices()[0]).getStored().isInteger()) {
        weight.emitOpError() << "is stored as codes, but has no encoding to say what they mean";
        signalPassFailure();
        return;
      }
      weight.setType(weight.getType().cloneWithEncoding(choose(weight, uses, storage)));
      for (llm::RefOp ref : uses.refs(weight))
        ref.getResult().setType(weight.getType());
    }
  }

private:
  Attribute choose(llm::WeightOp weight, const WeightUses &uses, Type storage) {
    auto readBy = [&](bool (*kind)(Operation *)) {
      return llvm::any_of(uses.refs(weight),
                          [&](llm::RefOp ref) { return llvm::any_of(ref->getUsers(), kind); });
    };
    if (bits != 0 && !readBy(looksUpPositions))
      return llm::AffineEncodingAttr::get(&getContext(), readBy(isHead) ? 8 : bits.getValue(),
                                          kernels::kGroup, Float16Type::get(&getContext()),
                                          /*zeros=*/false);
    Type stored = cast<llm::SliceAttr>(weight.getSlices()[0]).getStored();
    if (narrowF32 && stored.isF32())
      stored = Float16Type::get(&getContext());
    return llm::FloatEncodingAttr::get(&getContext(), storage ? storage : stored);
  }
};

} // namespace
} // namespace ingot::passes
