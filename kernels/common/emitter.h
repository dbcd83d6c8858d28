#pragma once

#include "kernels/common/value.h"

#include <mlir/IR/BuiltinOps.h>

namespace ingot::kernels {

/// Adds the dialects that kernel bodies are written in.
void registerKernelDialects(mlir::DialectRegistry &registry);

/// Emits one function: its constants and control flow. Values point back to it.
class Emitter {
public:
  /// Appends `void name(...)` to the module, and starts inside it.
  Emitter(mlir::ModuleOp module, llvm::StringRef name,
          llvm::function_ref<llvm::SmallVector<mlir::Type>(const Emitter &)> parameters);
  Emitter(const Emitter &) = delete;
  Emitter &operator=(const Emitter &) = delete;

  const mlir::Type i8, i16, i32, i64, f16, f32, f64, pointer;

  Val parameter(unsigned number) { return {builder_, entry_->getArgument(number)}; }
  Val constant(mlir::Type element, Operand number, int64_t lanes = 0) {
    return number.materialize(builder_, element, lanes);
  }
  Val index(Operand number) { return constant(i64, number); }
  /// A vector whose lane i is `number(i)`.
  Val table(mlir::Type element, int64_t lanes, llvm::function_ref<double(int64_t)> number);
  /// 0, 1, 2 and so on, as i32.
  Val laneNumbers(int64_t lanes);
  /// A mask of the first `count` lanes; the count may be negative, or more than `lanes`.
  Val firstLanes(Val count, int64_t lanes);

  /// x * factor, rounded to an i32 of magnitude below 2^22. Ties go to even.
  Val nearestInteger(Val x, Operand factor = 1);

  /// for (i = begin; i < end; i += step) body(i). It stays a loop in the machine code.
  void loop(Operand begin, Operand end, int64_t step, llvm::function_ref<void(Val)> body);
  /// A loop that carries values, which `body` replaces. Gives their last state.
  Vals loop(Operand begin, Operand end, int64_t step, const Vals &initial,
            llvm::function_ref<void(Val, Vals &)> body);
  /// Covers [0, total) with a loop over tiles of `size`, then one smaller tile.
  void forTiles(int64_t total, int64_t size,
                llvm::function_ref<void(Val first, int64_t count)> body);
  void when(Val condition, llvm::function_ref<void()> body);
  /// `values`, as `body` replaces them if the condition holds.
  Vals when(Val condition, const Vals &values, llvm::function_ref<void(Vals &)> body);

  Val intrinsic(llvm::StringRef name, mlir::Type element, int64_t lanes, const Vals &arguments);
  /// Inlines a block of scalar arithmetic, applied to each of `lanes`.
  Val vectorize(mlir::Block &formula, const Vals &arguments, int64_t lanes);

protected:
  mlir::ImplicitLocOpBuilder &builder() { return builder_; }
  mlir::Operation *function() const { return entry_->getParentOp(); }

private:
  mlir::ImplicitLocOpBuilder builder_;
  mlir::Block *entry_;
};

} // namespace ingot::kernels
