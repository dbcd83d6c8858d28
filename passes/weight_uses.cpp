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

} // namespace ingot::passes
