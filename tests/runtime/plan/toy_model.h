#pragma once

#include <cstdint>

/// A model small enough to work out by hand, in whole numbers, so any order of summing is exact:
///
///   x[p]         = embedding[token[p]] + p
///   logits[p][c] = c + sum over q <= p of (q + 1) * x[q]
namespace ingot::test::toy {

constexpr int32_t kVocabSize = 11;
constexpr int32_t kMaxContext = 40;
constexpr int32_t kMaxBatch = 5;
constexpr int32_t kMaxStepTokens = 16;
constexpr int32_t kPageTokens = 4;
constexpr int32_t kItemTokens = 3;
constexpr int32_t kSegmentKeys = 8;
constexpr int32_t kMaxSplitSegments = 7;

/// Floats from one cache slot to the next, and from one row of logits to the next.
constexpr int64_t kSlotStride = 4;
constexpr int64_t kLogitsStride = 16;

constexpr float embedding(int32_t token) { return static_cast<float>(token * token + 1); }

} // namespace ingot::test::toy
