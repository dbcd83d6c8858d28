#include "kernels/gpu/evaluator.h"

#include "kernels/gpu/weight_decoder.h"

using namespace mlir;

namespace ingot::kernels::gpu {

Evaluator::Evaluator(Block &e, Region &region, Val row, ProductReader product)
    : RowEvaluator(e, region, row, kOctet, std::move(product)), block_(e) {
  prepare();
}

Val Evaluator::sumOverRow(int64_t width, function_ref<Val(Val)> term) {
  Block &e = block_;
  const Vals own =
      e.loop(e.thread * kOctet, width, e.threads * kOctet, {e.constant(e.f32, 0, kOctet)},
             [&](Val column, Vals &sum) { sum[0] = sum[0] + term(column); });
  const Val ofWarp = e.reduceLanes(reduceSum(own[0]), e.warpLanes, operator+);
  const int64_t warps = e.threads / e.warpLanes;
  const Ptr ofWarps = e.shared(e.f32, warps);
  e.when(equal(e.lane, 0), [&] { (ofWarps + e.warp).store(ofWarp); });
  e.barrier();
  return reduceSum(ofWarps.load(warps));
}

RowEvaluator::ChunkSource Evaluator::lookUp(llm::EmbedOp op, Val id) {
  return [table = WeightDecoder(block_, op.getTable()), id](Val column) {
    return table.gather(id, column);
  };
}

RowEvaluator::ChunkSource Evaluator::constants(int64_t width,
                                               std::function<double(int64_t)> number) {
  return [width, number = std::move(number), &e = block_](Val column) {
    // A few selects cost less than a table in memory would, once a step.
    Val chosen = e.constant(e.f32, 0, kOctet);
    for (int64_t first = 0; first < width; first += kOctet) {
      const Val chunk = e.table(e.f32, kOctet, [&](int64_t i) { return number(first + i); });
      chosen = select(equal(column, first), chunk, chosen);
    }
    return chosen;
  };
}

} // namespace ingot::kernels::gpu
