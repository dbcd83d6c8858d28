#pragma once

#include "dialects/llm/encoding.h"
#include "runtime/support/arithmetic.h"

/// What the memory layouts of all targets have in common.
namespace ingot::kernels {

/// Outputs that are packed together. A merged projection's parts are whole panels, or alternate
/// halves of them.
constexpr int64_t kPanel = 32;
constexpr int64_t kHalfPanel = kPanel / 2;
/// The fewest inputs that share a scale, and the most.
constexpr int64_t kGroup = 32;
constexpr int64_t kLargestGroup = 128;

/// Floats from one row of an activation to the next. The padding holds no defined value.
inline int64_t rowStride(int64_t width) { return roundUp(width, kPanel); }

/// A vector weight is f32 or i32, padded with zeros like a row.
inline int64_t vectorBytes(int64_t size) { return rowStride(size) * 4; }

/// Codes are stored in planes whose widths divide a byte: one plane, or for 3 bits two.
struct Plane {
  int64_t lowestBit;
  int64_t bits;

  uint32_t mask() const { return (1U << bits) - 1; }
  /// Where it starts, among the planes of this many codes.
  int64_t offset(int64_t codes) const { return codes * lowestBit / 8; }
};

llvm::SmallVector<Plane, 2> planesOf(int64_t bits);

/// An E4M3 number is this many times the f16 with its sign, and its other bits after a 0.
constexpr double kFloat8AsF16 = 256;

/// An i32 input and an f32 value.
constexpr int64_t kAddendBytes = 8;

/// A matrix is padded with zeros, and cut into runs of a few outputs by a few inputs. A run holds
/// its codes, then any scales, then any zeros as bytes. Runs follow each other along the inputs,
/// then the outputs. After them come, where the encoding has them:
///
///     tables    f32 [output][entry], unless one is shared
///     starts    i32 [output + 1]: where each output's addends begin
///     addends
struct MatrixLayout {
  MatrixLayout(mlir::RankedTensorType type, int64_t runOutputs, int64_t runInputs);

  int64_t bytes(int64_t addends) const;

  llm::Encoding encoding;
  int64_t panels;
  /// Along the inputs. The last run may have fewer groups of kGroup than the others.
  int64_t runs;
  int64_t groups;
  int64_t runGroups;
  /// For each output of a run.
  int64_t runScales;

  /// Of one run: where its scales begin, where its zeros do, and its whole size.
  int64_t codeBytes;
  int64_t zerosOffset;
  int64_t runBytes;
  int64_t panelBytes;

  int64_t tablesOffset;
  int64_t startsOffset;
  int64_t addendsOffset;
};

constexpr int64_t kStrip = 16;

/// A page is [head][strip of tokens], and a strip is keys, then values. One of the two fields is
/// [dimension][token] and the other [token][dimension]. As i8, the strip ends with the f16 scales
/// of its keys, then of its values. Sizes are in elements.
struct KvLayout {
  KvLayout(llm::KvType type, int64_t pageTokens, llm::CacheField transposed, int64_t headMultiple);

  int64_t pageBytes() const { return page * elementBytes; }
  /// Where a field's scales begin in a strip of i8.
  int64_t scales(llm::CacheField field) const {
    return 2 * values + (field == llm::CacheField::Keys ? 0 : 2 * kStrip);
  }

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
