#pragma once

#include "dialects/llm/llm.h"
#include "runtime/support/arithmetic.h"

/// What the memory layouts of all targets have in common.
namespace ingot::kernels {

/// Outputs that are packed together. A merged projection's parts are whole panels, or alternate
/// halves of them.
constexpr int64_t kPanel = 32;
constexpr int64_t kHalfPanel = kPanel / 2;
/// Inputs that share a scale.
constexpr int64_t kGroup = 32;

/// Floats from one row of an activation to the next. The padding holds no defined value.
inline int64_t rowStride(int64_t width) { return roundUp(width, kPanel); }

/// A vector weight is f32, padded with zeros like a row.
inline int64_t vectorBytes(int64_t size) { return rowStride(size) * 4; }

/// A matrix is padded with zeros, and cut into runs of a few outputs by a few inputs. A run holds
/// its codes, then any f16 scales. Runs follow each other along the inputs, then the outputs.
struct MatrixLayout {
  MatrixLayout(mlir::RankedTensorType type, int64_t runOutputs, int64_t runInputs);

  int64_t bytes() const { return panels * panelBytes; }

  /// One of the two is set.
  mlir::Type floatStorage;
  llm::AffineEncodingAttr affine;
  int64_t bits;

  int64_t panels;
  /// Along the inputs.
  int64_t runs;
  int64_t groups;

  /// Of one run: where its scales begin, and its whole size.
  int64_t codeBytes;
  int64_t runBytes;
  int64_t panelBytes;
};

constexpr int64_t kStrip = 16;

/// A page is [head][strip of tokens], and a strip is keys, then values. One of the two fields is
/// [dimension][token] and the other [token][dimension]. Sizes are in elements.
struct KvLayout {
  KvLayout(llm::KvType type, int64_t pageTokens, llm::CacheField transposed, int64_t headMultiple);

  int64_t pageBytes() const { return page * elementBytes; }

  llm::CacheField transposed;
  int64_t pageTokens;
  int64_t elementBytes;
  /// The padding holds no defined value.
  int64_t paddedHead;
  /// Where a strip's values begin.
  int64_t values;
  int64_t strip;
  int64_t head;
  int64_t page;
};

/// Keys in a segment of the context. This fixes attention's order of summation.
constexpr int64_t kSegmentKeys = 128;
/// Query tokens that share their reads of a segment.
constexpr int64_t kItemTokens = 16;
/// Enough split segments to fill any device.
constexpr int64_t kMaxSplitSegments = 1024;

/// The most rows of a domain in one step.
int64_t maxRows(llm::Domain domain, llm::LimitsAttr limits);

} // namespace ingot::kernels
