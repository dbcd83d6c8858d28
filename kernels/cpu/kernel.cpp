#include "kernels/cpu/kernel.h"

#include "kernels/cpu/instructions.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace ingot::kernels::cpu {
namespace {

SmallVector<Type> taskParameters(const Emitter &e) {
  return {e.pointer, e.pointer, e.i32, e.i32, e.i32, e.i32};
}

} // namespace

Task::Task(plan::KernelOp kernel, ModuleOp code, const Options &options)
    : KernelEmitter(code, kernel.getSymName(), taskParameters), options(options),
      target(options.target), firstRow(parameter(2).to(i64)), rowCount(parameter(3).to(i64)),
      column(parameter(4).to(i64)), scratchIsWarm(parameter(5)) {
  const Ptr bindings(parameter(0), pointer);
  bind(kernel, [&](unsigned number) { return (bindings + number).load(); });
}

Val Task::roundToF16Bits(Val values) {
  return target.convertsF16 ? KernelEmitter::roundToF16Bits(values)
                            : roundToF16BitsInIntegers(*this, values);
}

Ptr Task::scratch(Type element, int64_t count) {
  const Ptr start = Ptr(parameter(1), i8) + scratchBytes_;
  scratchBytes_ += roundUp(count * element.getIntOrFloatBitWidth() / 8, kCacheLine);
  return start.as(element);
}

plan::GridAttr generateKernel(plan::KernelOp kernel, ModuleOp code, const Options &options) {
  Task e(kernel, code, options);
  const Tiling tiling =
      llvm::TypeSwitch<Operation *, Tiling>(kernel.getFusedOp())
          .Case([&](fused::MatmulOp op) { return emitMatmul(e, op); })
          .Case([&](fused::RowsOp op) { return emitRows(e, op); })
          .Case([&](fused::AttentionOp op) { return emitAttention(e, op); })
          .Case([&](fused::MergeAttentionOp op) { return emitMergeAttention(e, op); });
  return plan::GridAttr::get(kernel.getContext(), tiling.blockRows, tiling.columns,
                             e.scratchBytes());
}

} // namespace ingot::kernels::cpu
