#pragma once

#include "dialects/llm/llm.h"
#include "runtime/support/arithmetic.h"

/// Where each number lies in memory. It is the same on every CPU, so that the targets of one plan
/// share their weights.
namespace ingot::kernels::cpu {

/// Outputs whose weights are stored together. Lanes are outputs, so no sum is horizontal.
constexpr int64_t kPanel = 32;
/// Columns that a prologue or an epilogue works on at once.
constexpr int64_t kChunk = kPanel / 2;
/// Inputs that share a scale. Every matrix is padded with zeros to whole groups.
constexpr int64_t kGroup = 32;
/// Consecutive inputs of one output that lie together, as a dot-product instruction reads them.
constexpr int64_t kQuad = 4;
constexpr int64_t kCacheLine = 64;

/// Floats from one row of an activation to the next. The padding holds no defined value.
inline int64_t rowStride(int64_t width) { return roundUp(width, kPanel); }

/// A matrix is a list of panels, and a panel a list of groups. A group holds:
///
///     f32, f16   [input][column]
///     bf16       [input][column % 16][column / 16]: a mask or a shift widens either half
///     8 bits     [input / 4][column][input % 4], then an f16 scale for each column
///     4 bits     [input / 8][column][input % 4], with inputs 4 to 7 in the high nibbles; scales
struct MatrixLayout {
  explicit MatrixLayout(mlir::RankedTensorType type);

  int64_t panelBytes() const { return groups * groupBytes; }
  int64_t bytes() const { return panels * panelBytes(); }

  int64_t panels;
  int64_t groups;
  int64_t bits;
  /// Of one group: where its scales begin, and its whole size.
  int64_t codeBytes;
  int64_t groupBytes;
  /// One of the two is set.
  mlir::Type floatStorage;
  llm::AffineEncodingAttr affine;
};

/// A vector is f32, padded with zeros like a row.
int64_t weightBytes(mlir::RankedTensorType type);

/// Tokens whose keys lie side by side, so that lanes are keys and no score needs a horizontal sum.
constexpr int64_t kStrip = 16;

/// A page is [head][strip]. A strip is keys as [dimension][token], then values as
/// [token][dimension]. Sizes are in elements.
struct KvLayout {
  KvLayout(llm::KvType type, int64_t pageTokens);

  int64_t pageBytes() const { return page * elementBytes; }

  int64_t pageTokens;
  int64_t elementBytes;
  int64_t paddedHead;
  /// Where a strip's values begin.
  int64_t values;
  int64_t strip;
  int64_t head;
  int64_t page;
};

/// Keys in a segment of the context. This fixes attention's order of summation.
constexpr int64_t kSegmentKeys = 128;
/// Query tokens that take turns on a segment while it is in the first-level cache.
constexpr int64_t kItemTokens = 16;
/// Far more split segments than any CPU has threads.
constexpr int64_t kMaxSplitSegments = 1024;

} // namespace ingot::kernels::cpu
