// rope<halves>(x * W + b)  ->  rope<adjacent>(x * paired(W) + paired(b)), for queries and keys
// both.
//
// Scores do not change when queries and keys are reordered alike, and a rotation of neighbouring
// columns fits in a matmul's epilogue.

#include "passes/passes.h"
#include "passes/weight_uses.h"

#include <llvm/Support/DebugLog.h>

#define DEBUG_TYPE "ingot-pair-rotary"

using namespace mlir;

namespace ingot::passes {

#define GEN_PASS_DEF_PAIRROTARY
#include "passes/passes.h.inc"

namespace {

using Weights = SmallVector<llm::WeightOp>;

/// Collects the weights whose outputs are the columns of `value`. Fails if anything else would see
/// those columns reordered.
bool collectWeights(Value value, const WeightUses &uses, Weights &weights) {
  if (!value.hasOneUse())
    return false;
  if (auto map = value.getDefiningOp<llm::MapOp>())
    return llvm::all_of(map.getInputs(),
                        [&](Value input) { return collectWeights(input, uses, weights); });
  auto linear = value.getDefiningOp<llm::LinearOp>();
  llm::WeightOp weight = uses.privateWeight(linear ? linear.getWeight() : value);
  weights.push_back(weight);
  return weight && cast<llm::SliceAttr>(weight.getSlices()[0]).getPairedHead() == 0;
}

/// The keys that this attention, and nothing else, reads.
Value findKeys(llm::AttentionOp attention) {
  Value cache = attention.getCache();
  while (auto write = cache.getDefiningOp<llm::CacheWriteOp>()) {
    if (!cache.hasOneUse())
      break;
    if (write.getField() == llm::CacheField::Keys)
      return write.getInput();
    cache = write.getCache();
  }
  return {};
}

void pairRotary(llm::AttentionOp attention, const WeightUses &uses) {
  const int64_t headSize = attention.getCache().getType().getHeadSize();
  SmallVector<llm::RopeOp> ropes;
  Weights weights;
  for (const Value value : {Value(attention.getQueries()), findKeys(attention)}) {
    auto rope = value ? value.getDefiningOp<llm::RopeOp>() : nullptr;
    if (!rope || rope.getPairing() != llm::Pairing::Halves ||
        llm::widthOf(rope.getRotations()) != headSize) {
      LDBG() << "queries and keys are not both rotated by halves of a head";
      return;
    }
    if (!value.hasOneUse() || !collectWeights(rope.getInput(), uses, weights)) {
      LDBG() << "queries or keys have another reader, or do not come from a projection";
      return;
    }
    ropes.push_back(rope);
  }
  MLIRContext *context = attention.getContext();
  for (llm::RopeOp rope : ropes)
    rope.setPairing(llm::Pairing::Adjacent);
  for (llm::WeightOp weight : weights) {
    const auto slice = cast<llm::SliceAttr>(weight.getSlices()[0]);
    weight.setSlicesAttr(
        ArrayAttr::get(context, llm::SliceAttr::get(context, slice.getTensor(), slice.getStored(),
                                                    slice.getCount(), slice.getFirst(),
                                                    slice.getTransposed(), headSize)));
  }
}

struct PairRotary : impl::PairRotaryBase<PairRotary> {
  void runOnOperation() override {
    const WeightUses uses(getOperation());
    getOperation().walk([&](llm::AttentionOp attention) { pairRotary(attention, uses); });
  }
};

} // namespace
} // namespace ingot::passes
