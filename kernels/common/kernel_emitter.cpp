#include "kernels/common/kernel_emitter.h"

using namespace mlir;

namespace ingot::kernels {
namespace {

Type elementInMemory(const Emitter &e, Type type) {
  if (auto cache = dyn_cast<llm::KvType>(type))
    return cache.getStorage();
  return llm::isMatrix(type) ? e.i8 : cast<RankedTensorType>(type).getElementType();
}

} // namespace

Val KernelEmitter::roundTo(Type storage, Val values) {
  if (storage == f32)
    return values;
  if (storage.isBF16())
    return values.to(storage).bitcast(i16);
  constexpr double kLargest = 65504;
  return roundToF16Bits(min(kLargest, max(-kLargest, values)));
}

void KernelEmitter::bind(plan::KernelOp kernel, function_ref<Val(unsigned)> address) {
  for (auto [number, binding] : llvm::enumerate(kernel.getBindings()))
    memory_[binding] = Ptr(address(number), elementInMemory(*this, binding.getType()));
  for (OpResult result : kernel.getFusedOp()->getResults())
    if (const Value updated = fused::updatedValue(result)) {
      const Ptr shared = memory(updated);
      memory_[result] = shared;
    }
}

} // namespace ingot::kernels
