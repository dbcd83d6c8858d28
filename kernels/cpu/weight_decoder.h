#pragma once

#include "kernels/cpu/kernel.h"

namespace ingot::kernels::cpu {

/// Neighbouring columns of a panel: from `first + offset`, in its lower or upper half. Only
/// `first` is unknown until the kernel runs.
struct Columns {
  Val first;
  int64_t offset;
  bool upperHalf;
  int64_t lanes;

  Val index() const { return first + (offset + (upperHalf ? kChunk : 0)); }
};

/// Reads the panels of a matrix in any encoding. A step is a run of inputs that is decoded in
/// straight-line code; steps are counted from the start of the panel.
class WeightDecoder {
public:
  WeightDecoder(Task &e, mlir::Value matrix, Val panel);

  const MatrixLayout &layout() const { return layout_; }
  int64_t stepInputs() const { return layout_.affine ? 2 * kQuad : kQuad; }
  int64_t stepBytes() const { return stepInputs() * kPanel * layout_.bits / 8; }

  Ptr group(Val number) const { return panel_ + number * layout_.runBytes; }
  Ptr step(Val number) const;

  /// The weights of one input of a step, as f32.
  Val floats(Val step, int64_t input, Columns columns) const;

  /// For an affine matrix: an i32 for each column, with a byte for each code of one quad.
  Val codes(Ptr first, int64_t quad, Columns columns) const;
  Val scales(Ptr group, Columns columns) const;

private:
  Task &e_;
  MatrixLayout layout_;
  Ptr panel_;
};

} // namespace ingot::kernels::cpu
