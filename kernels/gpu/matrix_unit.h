#pragma once

#include "kernels/gpu/block.h"

namespace ingot::kernels::gpu {

/// Rows of the right operand in one instruction.
inline int64_t tileColumns(const Architecture &architecture) {
  return architecture.isNvidia() ? 8 : 16;
}

/// One step of a warp's matrix product: sums[row][column] += left[row] . right[column], with kTile
/// rows and 32 inputs. A sum depends on its own row and column alone. Every lane must take part.
class MatrixUnit {
public:
  /// `operand` is f16 or bf16.
  MatrixUnit(Block &e, mlir::Type operand);

  /// An octet that this lane supplies: its row of the operand, and its first input in the step.
  struct Octet {
    Val row;
    Val input;
  };
  const llvm::SmallVector<Octet> &left() const { return left_; }
  const llvm::SmallVector<Octet> &right() const { return right_; }

  /// Where each lane of this thread's vector of sums belongs.
  struct Place {
    Val row;
    Val column;
  };
  const llvm::SmallVector<Place> &sums() const { return sums_; }

  int64_t columns() const { return tileColumns(e_.architecture); }
  Val zero() const { return e_.constant(e_.f32, 0, std::ssize(sums_)); }

  /// The bits of floats in the operand's type, as i16.
  Val narrow(Val values) const {
    return values.element() == operand_ ? values.bitcast(e_.i16)
                                        : e_.roundTo(operand_, values.to(e_.f32));
  }

  /// Octets are vectors of 8 i16, in the order of left() and right().
  Val multiply(Val sums, const Vals &left, const Vals &right) const;

  /// This lane's part of a right operand in shared memory, whose rows are `stride` apart.
  Vals loadRight(Ptr first, int64_t stride) const;
  /// A stride for rows of `inputs` at which loadRight meets no bank conflict.
  int64_t sharedStride(int64_t inputs) const;

private:
  Val multiplyHalf(Val sums, const Vals &left, const Vals &right, int64_t half) const;

  Block &e_;
  mlir::Type operand_;
  llvm::SmallVector<Octet> left_, right_;
  llvm::SmallVector<Place> sums_;
};

} // namespace ingot::kernels::gpu
