// linear(x, A), linear(x, B), ...  ->  split(linear(x, [A; B; ...]))
//
// The input is prepared once, and one dispatch does the work of several.

#include "kernels/common/layout.h"
#include "passes/passes.h"
#include "passes/weight_uses.h"

#include <llvm/ADT/MapVector.h>

using namespace mlir;

namespace ingot::passes {

#define GEN_PASS_DEF_MERGEPROJECTIONS
#include "passes/passes.h.inc"

namespace {

using Projections = SmallVector<llm::LinearOp>;

/// The end of the chain of maps that alone read a value.
Value followMaps(Value value) {
  while (!value.use_empty() && llvm::all_equal(value.getUsers()) &&
         isa<llm::MapOp>(*value.user_begin()))
    value = value.user_begin()->getResult(0);
  return value;
}

/// Gate and up meet column by column, so an epilogue must find both in one panel.
llm::ArrangementAttr arrange(Projections &linears) {
  MLIRContext *context = linears[0].getContext();
  if (linears.size() == 2 && followMaps(linears[0]) == followMaps(linears[1]))
    return llm::ArrangementAttr::get(context, llm::Order::Interleaved, kernels::kHalfPanel);
  return llm::ArrangementAttr::get(context, llm::Order::Concatenated, kernels::kPanel);
}

/// "layer.q.weight" and "layer.k.weight" give "layer.q.weight+k.weight".
std::string mergedName(MutableArrayRef<llm::WeightOp> weights) {
  const StringRef first = weights[0].getSymName();
  std::string name = first.str();
  for (llm::WeightOp weight : weights.drop_front()) {
    const StringRef next = weight.getSymName();
    const size_t common = std::ranges::mismatch(first, next).in1 - first.begin();
    name += "+" + next.drop_front(next.take_front(common).rfind('.') + 1).str();
  }
  return name;
}

void merge(Projections &linears, WeightUses &uses) {
  SmallVector<llm::WeightOp> weights;
  SmallVector<Attribute> slices;
  SmallVector<int64_t> widths;
  SmallVector<Type> partTypes;
  for (llm::LinearOp linear : linears) {
    weights.push_back(uses.privateWeight(linear.getWeight()));
    slices.push_back(weights.back().getSlices()[0]);
    widths.push_back(llm::widthOf(linear));
    partTypes.push_back(linear.getType());
  }
  const llm::ArrangementAttr arrangement = arrange(linears);
  const int64_t outputs = arrangement.getMergedWidth(widths);
  const Value input = linears[0].getInput();
  const RankedTensorType type = weights[0].getType().clone({outputs, llm::widthOf(input)});

  ImplicitLocOpBuilder builder(linears[0].getLoc(), weights[0]);
  auto merged = llm::WeightOp::create(builder, mergedName(weights), type,
                                      builder.getArrayAttr(slices), arrangement);
  uses.symbols().insert(merged);
  builder.setInsertionPoint(linears[0]);
  const Value ref = llm::RefOp::create(builder, type, merged.getSymName());
  const Value product = llm::LinearOp::create(
      builder, llm::activationType(builder.getContext(), outputs, llm::domainOf(input)), input,
      ref);
  auto split = llm::SplitOp::create(builder, partTypes, product, arrangement);

  for (auto [linear, weight, part] : llvm::zip(linears, weights, split.getParts())) {
    Operation *oldRef = linear.getWeight().getDefiningOp();
    linear.getResult().replaceAllUsesWith(part);
    linear.erase();
    oldRef->erase();
    uses.symbols().erase(weight);
  }
}

struct MergeProjections : impl::MergeProjectionsBase<MergeProjections> {
  void runOnOperation() override {
    WeightUses uses(getOperation());
    // One matmul has one input and one decoder. A shared weight would be stored twice.
    llvm::MapVector<std::pair<Value, Attribute>, Projections> groups;
    getOperation().walk([&](llm::LinearOp linear) {
      if (llm::WeightOp weight = uses.privateWeight(linear.getWeight()))
        groups[{linear.getInput(), weight.getType().getEncoding()}].push_back(linear);
    });
    for (Projections &linears : llvm::make_second_range(groups))
      if (linears.size() > 1)
        merge(linears, uses);
  }
};

} // namespace
} // namespace ingot::passes
