#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

/// Arithmetic on logits that needs no libm, and that compilers vectorise.
namespace ingot {

/// The likeliest token weighs 2^36, so the sum over 2^24 tokens fits in 64 bits.
constexpr float kWeightBits = 36;
constexpr float kFullWeight = 0x1p36F;

/// An integer that orders as the float does. Compilers vectorise a maximum only over integers.
inline int32_t orderKey(float value) {
  const auto bits = std::bit_cast<int32_t>(value + 0.0F); // Adding zero turns -0 into +0.
  return bits ^ ((bits >> 31) & INT32_MAX);
}

inline float fromOrderKey(int32_t key) {
  return std::bit_cast<float>(key ^ ((key >> 31) & INT32_MAX));
}

struct LargestLogit {
  int32_t key = INT32_MIN;
  bool allFinite = true;
};

inline LargestLogit findLargest(std::span<const float> logits) {
  constexpr int32_t kExponentMask = 0x7f800000;
  int32_t key = INT32_MIN;
  int32_t nonFinite = 0;
  for (const float logit : logits) {
    key = std::max(key, orderKey(logit));
    nonFinite |= (std::bit_cast<int32_t>(logit) & kExponentMask) == kExponentMask ? -1 : 0;
  }
  return {key, nonFinite == 0};
}

/// 2^x for x from 0 to 127, within a few parts in a million.
inline float powerOfTwo(float x) {
  // The Taylor series of 2^f, highest power first: ln(2)^n / n!.
  constexpr std::array kSeries = {1.52527338e-5F, 1.54035304e-4F, 1.33335581e-3F, 9.61812911e-3F,
                                  5.55041087e-2F, 2.40226507e-1F, 6.93147181e-1F, 1.0F};
  const auto whole = static_cast<int32_t>(x);
  const float fraction = x - static_cast<float>(whole);
  float sum = 0;
  for (const float coefficient : kSeries)
    sum = sum * fraction + coefficient;
  return sum * std::bit_cast<float>((whole + 127) << 23);
}

/// Through int64, for which x86 has an instruction.
inline uint64_t wholePart(float weight) { return static_cast<int64_t>(weight); }

/// Sets each weight to kFullWeight * 2^((logit - most) * scale), or to 0 for a logit below `least`.
/// Returns the sum of their whole parts, which no order of summing changes.
inline uint64_t weighLogits(std::span<const float> logits, float most, float least, float scale,
                            float *weights) {
  for (size_t i = 0; i < logits.size(); ++i) {
    const float bits = std::max(0.0F, kWeightBits + (logits[i] - most) * scale);
    const float kept = bits > 0 && logits[i] >= least ? 1 : 0;
    weights[i] = kept * powerOfTwo(bits);
  }
  uint64_t total = 0;
  for (size_t i = 0; i < logits.size(); ++i)
    total += wholePart(weights[i]);
  return total;
}

} // namespace ingot
