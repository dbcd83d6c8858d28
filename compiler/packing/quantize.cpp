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
  constexpr std::array kOffsets = {0.0F,  -0.25F, 0.25F, -0.5F,  0.5F,  -0.75F,
                                   0.75F, -1.0F,  1.0F,  -1.25F, 1.25F, -1.5F};
  // A gain within rounding noise must not displace the first candidate, which is exact for weights
  // that were quantized before.
  constexpr float kWorthwhile = 1 + 1e-6F;

  const PerColumn<float> extremes = signedExtremes(weights);
  PerColumn<float> scales{};
  PerColumn<float> mostExplained{};
  for (const float offset : kOffsets) {
    const float extremeCode = -(zero + offset);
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
      const bool better = scale * cross[c] > mostExplained[c] * kWorthwhile;
      mostExplained[c] = better ? scale * cross[c] : mostExplained[c];
      scales[c] = better ? scale : scales[c];
    }
  }
  return scales;
}

} // namespace

CodedBlock quantize(const Block<float> &weights, int64_t bits) {
  const auto zero = static_cast<float>(1 << (bits - 1));
  const PerColumn<float> scales = searchScales(weights, zero);
  CodedBlock result{};
  PerColumn<float> toCode;
  for (int64_t c = 0; c < kPanel; ++c) {
    result.scales[c] = f16ToFloat(floatToF16(scales[c]));
    toCode[c] = inverse(result.scales[c]);
  }
  for (int64_t input = 0; input < kGroup; ++input)
    for (int64_t c = 0; c < kPanel; ++c)
      result.codes[input][c] =
          static_cast<uint8_t>(nearestCode(weights[input][c] * toCode[c], zero) + zero);
  return result;
}

} // namespace ingot::packing
