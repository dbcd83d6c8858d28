#include "kernels/cpu/evaluator.h"

namespace ingot::kernels::cpu {

Tiling emitRows(Task &e, fused::RowsOp op) {
  constexpr int64_t kBlockRows = 8;
  e.loop(e.firstRow, e.firstRow + e.rowCount, 1, [&](Val row) {
    Evaluator evaluator(e, op.getWork(), row);
    for (mlir::OpOperand *output : outputsOf(op.getWork()))
      e.loop(0, llm::widthOf(output->get()), kChunk,
             [&](Val column) { evaluator.store(*output, column); });
  });
  return {kBlockRows, 1};
}

} // namespace ingot::kernels::cpu
