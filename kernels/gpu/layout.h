#pragma once

#include "kernels/common/layout.h"
#include "kernels/gpu/target.h"

/// Where each number lies in a GPU's memory.
///
/// The order of inputs within a matrix product is free, as long as both operands agree. So kernels
/// work in steps of 32 inputs, of which a lane takes whole octets: 8 neighbouring inputs of one
/// row. Any row-major operand is then read 16 bytes a lane, straight into the instruction's
/// registers.
namespace ingot::kernels::gpu {

/// Rows of a matrix instruction's left operand.
constexpr int64_t kTile = 16;
constexpr int64_t kStep = kGroup;
constexpr int64_t kOctet = 8;
constexpr int64_t kStepOctets = kStep / kOctet;
constexpr int64_t kLoadBytes = 16;

/// What a matrix unit gets weights and activations in: bf16 for bf16 weights, or where activations
/// need its range; else f16.
inline mlir::Type operandType(mlir::RankedTensorType weights, bool wideRange) {
  auto floats = mlir::dyn_cast_or_null<llm::FloatEncodingAttr>(weights.getEncoding());
  if (wideRange || (floats && floats.getStorage().isBF16()))
    return mlir::BFloat16Type::get(weights.getContext());
  return mlir::Float16Type::get(weights.getContext());
}

/// The fewest inputs that give every lane whole loads of codes, and of scales.
inline int64_t runInputs(mlir::RankedTensorType type) {
  return mlir::isa<llm::FloatEncodingAttr>(type.getEncoding()) ? 2 * kStep : kLargestGroup;
}

/// A run is one tile. Each plane of its codes is [load][lane][up to 16 bytes], so that each load of
/// a warp is contiguous, and a lane finds its own octets in the order that it needs them. Within a
/// 32-bit word, even inputs fill the low half and odd ones the high, so one mask extracts a pair.
inline MatrixLayout matrixLayout(mlir::RankedTensorType type) {
  return {type, kTile, runInputs(type)};
}

/// Lanes that hold different weights. WMMA's upper 16 repeat its lower.
inline int64_t distinctLanes(MatrixInstruction instruction) {
  if (instruction == MatrixInstruction::Wmma)
    return 16;
  return instruction == MatrixInstruction::Mma ? 32 : 64;
}

/// Where one plane's octets lie in a run.
struct PlaneLayout {
  PlaneLayout(MatrixInstruction instruction, const MatrixLayout &layout, Plane plane)
      : instruction(instruction), bits(plane.bits), lanes(distinctLanes(instruction)),
        offset(plane.offset(kTile * layout.runGroups * kStep)),
        laneWords(kTile * layout.runGroups * kStep * bits / 32 / lanes),
        loadWords(std::min(laneWords, kLoadBytes / 4)), octetWords(ceilDiv(kOctet * bits, 32)) {}

  /// The byte where an octet of one row starts, and the bit within each half of that word. `Index`
  /// is a number, or a value in a kernel.
  template <typename Index>
  std::pair<Index, Index> locate(Index row, Index octet) const {
    Index lane = row;
    Index slot = octet;
    if (instruction == MatrixInstruction::Mma) {
      lane = row % 8 * kStepOctets + octet % kStepOctets;
      slot = octet / kStepOctets * 2 + row / 8;
    } else if (instruction == MatrixInstruction::Mfma) {
      lane = octet % kStepOctets * kTile + row;
      slot = octet / kStepOctets;
    }
    const Index bit = slot * (kOctet / 2 * bits);
    const Index word = bit / 16;
    return {((word / loadWords * lanes + lane) * loadWords + word % loadWords) * 4 + offset,
            bit % 16};
  }

  MatrixInstruction instruction;
  int64_t bits;
  int64_t lanes;
  int64_t offset;
  int64_t laneWords;
  int64_t loadWords;
  int64_t octetWords;
};

/// Which of a run's scales, or zeros, is a row's in one step. Rows r and r + 8 share a load.
template <typename Index>
Index scaleIndex(const MatrixLayout &layout, Index row, Index step) {
  return (row % 8 * layout.runScales + step / (layout.runGroups / layout.runScales)) * 2 + row / 8;
}

/// Keys are rows of dimensions and values rows of tokens, so each is a left operand as it lies.
inline KvLayout kvLayout(llm::KvType type, int64_t pageTokens) {
  return {type, pageTokens, llm::CacheField::Values, kStep};
}

} // namespace ingot::kernels::gpu
