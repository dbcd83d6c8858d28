// select_columns(f(x * A, x * B), order)  ->  f(x * ordered(A), x * ordered(B))
//
// With act-order, `down` takes its inputs in an order of its own. Gate and up can give them so.

#include "passes/passes.h"
#include "passes/weight_uses.h"

#include <llvm/Support/DebugLog.h>

#define DEBUG_TYPE "ingot-fold-column-order"

using namespace mlir;

namespace ingot::passes {

#define GEN_PASS_DEF_FOLDCOLUMNORDER
#include "passes/passes.h.inc"

namespace {

RankedTensorType resized(RankedTensorType type, size_t dimension, int64_t size) {
  SmallVector<int64_t> shape(type.getShape());
  shape[dimension] = size;
  return RankedTensorType::get(shape, type.getElementType(), type.getEncoding());
}

void fold(llm::SelectColumnsOp select, WeightUses &uses) {
  llm::WeightOp order = uses.privateWeight(select.getColumns());
  WeightUses::ColumnSources sources;
  if (!order || !uses.collectColumnSources(select.getInput(), sources)) {
    LDBG() << "the columns have another reader, or do not come from projections";
    return;
  }
  auto isNorm = [](Value value) {
    return isa<llm::RmsNormOp, llm::LayerNormOp>(value.getDefiningOp());
  };
  auto hasAddends = [](llm::WeightOp weight) { return weight.countAddends() != 0; };
  if (llvm::any_of(sources.values, isNorm) || llvm::any_of(sources.weights, hasAddends)) {
    LDBG() << "a repeated column would count twice, in a norm or among the addends";
    return;
  }

  const auto orderSlice = cast<llm::SliceAttr>(order.getSlices()[0]);
  for (Value value : sources.values) {
    const auto type = cast<RankedTensorType>(value.getType());
    value.setType(resized(type, type.getRank() - 1, orderSlice.getCount()));
  }
  for (llm::WeightOp weight : sources.weights) {
    const auto slice = cast<llm::SliceAttr>(weight.getSlices()[0]);
    weight.setSlicesAttr(ArrayAttr::get(weight.getContext(), slice.ordered(orderSlice)));
    weight.setType(resized(weight.getType(), 0, orderSlice.getCount()));
    for (llm::RefOp ref : uses.refs(weight))
      ref.getResult().setType(weight.getType());
  }
  Operation *orderRef = select.getColumns().getDefiningOp();
  select.getResult().replaceAllUsesWith(select.getInput());
  select.erase();
  orderRef->erase();
  uses.symbols().erase(order);
}

struct FoldColumnOrder : impl::FoldColumnOrderBase<FoldColumnOrder> {
  void runOnOperation() override {
    WeightUses uses(getOperation());
    SmallVector<llm::SelectColumnsOp> selects;
    getOperation().walk([&](llm::SelectColumnsOp select) { selects.push_back(select); });
    for (const llm::SelectColumnsOp select : selects)
      fold(select, uses);
  }
};

} // namespace
} // namespace ingot::passes
