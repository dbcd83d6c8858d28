#pragma once

#include "dialects/plan/plan.h"
#include "kernels/common/emitter.h"
#include "kernels/common/layout.h"

namespace ingot::kernels {

/// Emits a function that has a kernel's bindings.
class KernelEmitter : public Emitter {
public:
  using Emitter::Emitter;
  virtual ~KernelEmitter() = default;

  /// The memory of one of the kernel's arguments or results. A matrix is seen as bytes.
  Ptr memory(mlir::Value binding) const { return memory_.at(binding); }

  /// The start of one row of an activation.
  Ptr row(mlir::Value binding, Val row) const {
    return memory(binding) + row * rowStride(llm::widthOf(binding));
  }

  /// One 32-bit field of a record in a list from the step buffer.
  template <typename Record>
  Ptr field(mlir::Value list, Val number, size_t offset) const {
    return memory(list) + number * (sizeof(Record) / 4) + offset / 4;
  }

  virtual KvLayout kvLayout(llm::KvType type) const = 0;

  /// The first position that the token at `position` can read, through a window or none.
  Val firstVisible(Val position, int64_t window) {
    return window == 0 ? constant(position.element(), 0) : max(position + (1 - window), 0);
  }

  /// The bits of f32 lanes as f32, f16 or bf16. What is beyond f16's range becomes its largest.
  Val roundTo(mlir::Type storage, Val values);
  void storeRounded(Ptr place, Val values) { place.store(roundTo(place.element(), values)); }

protected:
  void bind(plan::KernelOp kernel, llvm::function_ref<Val(unsigned number)> address);

  /// For values within f16's range.
  virtual Val roundToF16Bits(Val values) { return values.to(f16).bitcast(i16); }

private:
  llvm::DenseMap<mlir::Value, Ptr> memory_;
};

} // namespace ingot::kernels
