#pragma once

#include "kernels/common/layout.h"

/// Where each number lies in memory. It is the same on every CPU, so that the targets of one plan
/// share their weights.
namespace ingot::kernels::cpu {

/// Columns that a prologue or an epilogue works on at once.
constexpr int64_t kChunk = kHalfPanel;
/// Consecutive inputs of one output that lie together, as a dot-product instruction reads them.
constexpr int64_t kQuad = 4;
constexpr int64_t kCacheLine = 64;

/// Lanes are outputs, so no sum is horizontal. A run is one group of one panel:
///
///     f32, f16   [input][column]
///     bf16       [input][column % 16][column / 16]: a mask or a shift widens either half
///     8 bits     [input / 4][column][input % 4], then a scale for each column
///     4 bits     [input / 8][column][input % 4], with inputs 4 to 7 in the high nibbles; scales
inline MatrixLayout matrixLayout(mlir::RankedTensorType type) { return {type, kPanel, kGroup}; }

/// Keys lie side by side, so that lanes are keys and no score needs a horizontal sum.
inline KvLayout kvLayout(llm::KvType type, int64_t pageTokens) {
  return {type, pageTokens, llm::CacheField::Keys, kChunk};
}

} // namespace ingot::kernels::cpu
