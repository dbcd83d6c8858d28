#pragma once

#include "kernels/gpu/matrix_unit.h"

namespace ingot::kernels::gpu {

/// Turns a packed matrix of any encoding into operands, in registers.
class WeightDecoder {
public:
  WeightDecoder(Block &e, mlir::Value matrix);

  const MatrixLayout &layout() const { return layout_; }
  int64_t runSteps() const { return layout_.groups / layout_.runs; }

  mlir::Type operandType() const { return operand_; }

  /// This lane's share of one run of one tile, still packed: a vector of 4 i32 for each load.
  Vals load(Val tile, Val run) const;
  /// The left operand of one step of that run.
  Vals decode(const MatrixUnit &unit, llvm::ArrayRef<Val> loaded, int64_t step) const;

  /// Eight weights of any one output, as f32, for a lookup.
  Val gather(Val output, Val firstInput) const;

private:
  Ptr runAt(Val tile, Val run) const;
  /// The codes of an octet, each in an i16.
  Val spread(Val words) const;
  Val dequantize(Val words, Val scale) const;

  Block &e_;
  MatrixLayout layout_;
  Ptr matrix_;
  mlir::Type operand_;
};

} // namespace ingot::kernels::gpu
