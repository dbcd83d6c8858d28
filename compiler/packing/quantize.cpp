#include "compiler/packing/quantize.h"

#include "runtime/support/narrow_float.h"

#include <algorithm>
#include <cmath>

namespace ingot::packing {
namespace {

/// The signed code nearest to x.
float nearestCode(float x, float zero) {
  constexpr float kRounder = 0x1.8p23F;
  const float clamped = std::min(std::max(x, -zero), zero - 1);
  return (clamped + kRounder) - kRounder;
}

/// 0 for a scale too small to matter, whose inverse could overflow.
float inverse(float scale) { return std::abs(scale) > 1e-30F ? 1 / scale : 0; }

PerColumn<float> signedExtremes(const Block<float> &weights) {
  PerColumn<float> extremes{};
  for (const PerColumn<float> &row : weights)
    for (int64_t c = 0; c < kPanel; ++c)
      extremes[c] = std::abs(row[c]) > std::abs(extremes[c]) ? row[c] : extremes[c];
  return extremes;
}

/// Each candidate puts the extreme weight near the lowest code, which has no positive twin. It
/// fixes the codes; least squares then gives their best scale, and how much of the weights' energy
/// they explain.
PerColumn<float> searchScales(const Block<float> &weights, float zero) {
  constexpr int kCandidates = 12;
  constexpr float kFirstOffset = -1.5F;
  constexpr float kOffsetStep = 0.25F;

  const PerColumn<float> extremes = signedExtremes(weights);
  PerColumn<float> scales{};
  PerColumn<float> mostExplained{};
  for (int candidate = 0; candidate < kCandidates; ++candidate) {
    const float extremeCode = -(zero + kFirstOffset + kOffsetStep * static_cast<float>(candidate));
    PerColumn<float> toCode;
    for (int64_t c = 0; c < kPanel; ++c)
      toCode[c] = extremeCode * inverse(extremes[c]);
    PerColumn<float> cross{};
    PerColumn<float> square{};
    for (const PerColumn<float> &row : weights)
      for (int64_t c = 0; c < kPanel; ++c) {
        const float code = nearestCode(row[c] * toCode[c], zero);
        cross[c] += code * row[c];
        square[c] += code * code;
      }
    for (int64_t c = 0; c < kPanel; ++c) {
      const float scale = cross[c] / std::max(square[c], 1.0F);
      const bool better = scale * cross[c] > mostExplained[c];
      mostExplained[c] = better ? scale * cross[c] : mostExplained[c];
      scales[c] = better ? scale : scales[c];
    }
  }
  return scales;
}

} // namespace

QuantizedBlock quantize(const Block<float> &weights, int64_t bits) {
  const auto zero = static_cast<float>(1 << (bits - 1));
  const PerColumn<float> scales = searchScales(weights, zero);
  QuantizedBlock result;
  PerColumn<float> toCode;
  for (int64_t c = 0; c < kPanel; ++c) {
    result.scales[c] = floatToF16(scales[c]);
    toCode[c] = inverse(f16ToFloat(result.scales[c]));
  }
  for (int64_t input = 0; input < kGroup; ++input)
    for (int64_t c = 0; c < kPanel; ++c)
      result.codes[input][c] =
          static_cast<uint8_t>(nearestCode(weights[input][c] * toCode[c], zero) + zero);
  return result;
}

} // namespace ingot::packing
