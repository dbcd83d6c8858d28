#include "passes/weight_uses.h"

using namespace mlir;

namespace ingot::passes {

WeightUses::WeightUses(ModuleOp module) : symbols_(module) {
  module.walk([&](llm::RefOp ref) { refs_[ref.getSymbolAttr().getAttr()].push_back(ref); });
}

ArrayRef<llm::RefOp> WeightUses::refs(llm::WeightOp weight) const {
  const auto found = refs_.find(weight.getSymNameAttr());
  return found == refs_.end() ? ArrayRef<llm::RefOp>() : found->second;
}

llm::WeightOp WeightUses::privateWeight(Value value) const {
  auto ref = value.getDefiningOp<llm::RefOp>();
  auto weight = ref ? symbols_.lookup<llm::WeightOp>(ref.getSymbol()) : nullptr;
  if (!weight || !value.hasOneUse() || refs(weight).size() != 1 || weight.getArrangement())
    return {};
  return weight;
}

bool WeightUses::collectColumnSources(Value value, ColumnSources &sources) const {
  if (!value.hasOneUse())
    return false;
  sources.values.push_back(value);
  if (Operation *op = value.getDefiningOp();
      isa_and_nonnull<llm::MapOp, llm::RmsNormOp, llm::LayerNormOp>(op))
    return llvm::all_of(op->getOperands(),
                        [&](Value input) { return collectColumnSources(input, sources); });
  auto linear = value.getDefiningOp<llm::LinearOp>();
  llm::WeightOp weight = privateWeight(linear ? linear.getWeight() : value);
  sources.weights.push_back(weight);
  return weight && !cast<llm::SliceAttr>(weight.getSlices()[0]).isRearranged();
}

} // namespace ingot::passes
