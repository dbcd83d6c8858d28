#include "kernels/gpu/evaluator.h"
#include "kernels/gpu/kernel.h"

namespace ingot::kernels::gpu {

/// A block for each row.
Variants emitRows(const Destination &destination, fused::RowsOp op) {
  const llvm::SmallVector<mlir::OpOperand *> outputs = outputsOf(op.getWork());
  const int64_t warpColumns = destination.options.target.architecture.warpLanes() * kOctet;
  uint64_t wanted = 0;
  for (const mlir::OpOperand *output : outputs)
    wanted = std::max<uint64_t>(wanted, ceilDiv(llm::widthOf(output->get()), warpColumns));
  const auto warps = static_cast<int64_t>(std::clamp<uint64_t>(std::bit_ceil(wanted), 2, 16));

  Block e(destination, functionName(destination), warps);
  e.when(e.blockX < e.count(fused::workDomain(op)), [&] {
    Evaluator evaluator(e, op.getWork(), e.blockX);
    for (mlir::OpOperand *output : outputs)
      e.loop(e.thread * kOctet, llm::widthOf(output->get()), e.threads * kOctet,
             [&](Val column) { evaluator.store(*output, column); });
  });
  return {{functionName(destination), e.threads, kAnyRows, std::identity()}};
}

} // namespace ingot::kernels::gpu
