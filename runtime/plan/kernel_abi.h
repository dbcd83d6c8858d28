#pragma once

#include <cstdint>

/// What generated kernels and the runtime agree on.
namespace ingot::abi {

/// Raised by any change to this file that older plans or runtimes would misread.
constexpr uint32_t kVersion = 1;

/// Every binding and the scratch memory are aligned to this.
constexpr int64_t kAlignment = 64;

/// Runs one task of a kernel's grid: one column of one block of rows. Tasks may run in any order,
/// on any thread. A block has from 1 to `block_rows` rows.
///
/// `scratchIsWarm` is 1 only if this thread's last task had the same dispatch, step and rows. The
/// kernel then reuses what it prepared in `scratch`.
using CpuKernel = void (*)(void *const *bindings, void *scratch, int32_t firstRow, int32_t rowCount,
                           int32_t column, int32_t scratchIsWarm);

// A GPU kernel takes one device pointer for each binding, in order, then a pointer to the Counts
// input. Its shared memory is static. Every dispatch is launched in every step, with its bucket's
// grid, and blocks beyond the counts exit at once.

/// Consecutive tokens of one sequence, which attend to their whole context or to one segment.
struct AttentionItem {
  int32_t firstToken;
  /// At most the plan's `item_tokens`, and 1 for a split item.
  int32_t tokenCount;
  /// Where the sequence's table starts in the page tables, in entries.
  int32_t pageTable;
  /// kWholeContext, or the one segment that a split item reads.
  int32_t segment;
  /// Where a split item leaves its partial result: below the plan's `max_split_segments`.
  int32_t partial;
};

constexpr int32_t kWholeContext = -1;

/// A token with one item for each segment of its context, whose partial results are consecutive
/// and in segment order. Splitting never changes a result, only who computes it.
struct SplitToken {
  int32_t token;
  int32_t firstPartial;
  int32_t partialCount;
};

/// How a GPU picks a token from one row of logits.
struct SamplingRow {
  /// 0 takes the likeliest token, the lowest id among equals.
  float inverseTemperature;
  /// Fresh for each draw.
  uint32_t seedLow;
  uint32_t seedHigh;
  /// Only ids below this are picked.
  int32_t idLimit;
};

} // namespace ingot::abi
