#include "kernels/gpu/matrix_unit.h"

using namespace mlir;

namespace ingot::kernels::gpu {

MatrixUnit::MatrixUnit(Block &e, Type operand) : e_(e), operand_(operand) {
  switch (e.architecture.instruction) {
  case MatrixInstruction::Mma: {
    const Val row = e.lane / 4;
    const Val quarter = e.lane % 4;
    left_ = {{row, quarter * kOctet}, {row + 8, quarter * kOctet}};
    right_ = {left_[0]};
    for (int i = 0; i < 4; ++i)
      sums_.push_back({row + i / 2 * 8, quarter * 2 + i % 2});
    break;
  }
  case MatrixInstruction::Mfma:
    right_ = left_ = {{e.lane % kTile, e.lane / kTile * kOctet}};
    for (int i = 0; i < 4; ++i)
      sums_.push_back({e.lane / kTile * 4 + i, e.lane % kTile});
    break;
  case MatrixInstruction::Wmma:
    for (int64_t input = 0; input < kStep; input += kOctet)
      left_.push_back({e.lane % kTile, e.index(input)});
    right_ = left_;
    for (int i = 0; i < 8; ++i)
      sums_.push_back({e.lane / kTile + 2 * i, e.lane % kTile});
    break;
  }
}

Val MatrixUnit::multiply(Val sums, const Vals &left, const Vals &right) const {
  return multiplyHalf(multiplyHalf(sums, left, right, 0), left, right, 1);
}

/// An instruction takes 16 inputs: half of each octet, or on WMMA two of the four octets.
Val MatrixUnit::multiplyHalf(Val sums, const Vals &left, const Vals &right, int64_t half) const {
  const bool bf16 = operand_.isBF16();
  auto typed = [&](Val bits) { return bf16 ? bits : bits.bitcast(e_.f16); };
  switch (e_.architecture.instruction) {
  case MatrixInstruction::Mma: {
    auto pair = [&](Val octet, int64_t number) {
      const Val bits = octet.slice(half * 4 + number * 2, 2);
      return bf16 ? bits.bitcast(e_.i32)[0] : bits.bitcast(e_.f16);
    };
    return e_.structIntrinsic(
        bf16 ? "llvm.nvvm.mma.m16n8k16.row.col.bf16" : "llvm.nvvm.mma.m16n8k16.row.col.f32.f32", 4,
        {pair(left[0], 0), pair(left[1], 0), pair(left[0], 1), pair(left[1], 1), pair(right[0], 0),
         pair(right[0], 1), sums[0], sums[1], sums[2], sums[3]});
  }
  case MatrixInstruction::Mfma: {
    const Val noBroadcast = e_.constant(e_.i32, 0);
    return e_.intrinsic(bf16 ? "llvm.amdgcn.mfma.f32.16x16x16bf16.1k"
                             : "llvm.amdgcn.mfma.f32.16x16x16f16",
                        e_.f32, 4,
                        {typed(left[0].slice(half * 4, 4)), typed(right[0].slice(half * 4, 4)),
                         sums, noBroadcast, noBroadcast, noBroadcast});
  }
  case MatrixInstruction::Wmma:
    return e_.intrinsic(bf16 ? "llvm.amdgcn.wmma.f32.16x16x16.bf16"
                             : "llvm.amdgcn.wmma.f32.16x16x16.f16",
                        e_.f32, 8,
                        {typed(concat(left[2 * half], left[2 * half + 1])),
                         typed(concat(right[2 * half], right[2 * half + 1])), sums});
  }
  llvm_unreachable("every instruction is handled");
}

Vals MatrixUnit::loadRight(Ptr first, int64_t stride) const {
  return llvm::map_to_vector(
      right_, [&](Octet octet) { return (first + octet.row * stride + octet.input).load(kOctet); });
}

int64_t MatrixUnit::sharedStride(int64_t inputs) const {
  // Eight lanes are served together from 128 bytes of banks: two rows on NVIDIA, eight on AMD.
  if (e_.architecture.isNvidia())
    return inputs % (2 * kStep) == 0 ? inputs + kStep : inputs;
  return inputs + kOctet;
}

} // namespace ingot::kernels::gpu
