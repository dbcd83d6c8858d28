#include "compiler/packing/encode.h"

#include "compiler/packing/quantize.h"
#include "runtime/support/narrow_float.h"

#include <cfloat>
#include <cmath>
#include <cstring>

namespace ingot::packing {
namespace {

using kernels::cpu::kChunk;
using kernels::cpu::kQuad;
using kernels::cpu::MatrixLayout;

void encodeNarrow(const Block<float> &weights, bool bf16, uint8_t *group) {
  Block<uint16_t> narrow;
  for (int64_t input = 0; input < kGroup; ++input)
    for (int64_t c = 0; c < kPanel; ++c) {
      if (bf16)
        narrow[input][c % kChunk * 2 + c / kChunk] = floatToBf16(weights[input][c]);
      else
        narrow[input][c] = floatToF16(weights[input][c]);
    }
  std::memcpy(group, &narrow, sizeof narrow);
}

void encodeAffine(const Block<float> &weights, const MatrixLayout &layout, uint8_t *group) {
  const QuantizedBlock quantized = quantize(weights, layout.bits);
  const int64_t run = kQuad * 8 / layout.bits;
  uint8_t *next = group;
  for (int64_t first = 0; first < kGroup; first += run)
    for (int64_t c = 0; c < kPanel; ++c)
      for (int64_t input = first; input < first + kQuad; ++input) {
        const int high = layout.bits == 4 ? quantized.codes[input + kQuad][c] << 4 : 0;
        *next++ = static_cast<uint8_t>(quantized.codes[input][c] | high);
      }
  std::memcpy(next, &quantized.scales, sizeof quantized.scales);
}

} // namespace

Range rangeOf(const MatrixLayout &layout) {
  constexpr float kLargestF16 = 65504;
  // A scale is an f16, and at most 1 / (2^(bits - 1) - 2) of the largest weight.
  if (layout.affine)
    return {kLargestF16 * static_cast<float>(layout.affine.getZero() - 2),
            "which is too large to quantize. Leave out --quantize."};
  if (layout.floatStorage.isF16())
    return {kLargestF16, "which overflows f16. Use --dtype bf16."};
  return {layout.floatStorage.isBF16() ? 0x1.fep127F : FLT_MAX,
          "which overflows bf16. Use --dtype f32."};
}

std::optional<Outlier> findOutlier(const Block<float> &weights, float largest) {
  auto fits = [&](float weight) { return std::abs(weight) <= largest; };
  for (const PerColumn<float> &row : weights) {
    // Counting vectorises, and searching does not.
    if (std::ranges::count_if(row, fits) == kPanel)
      continue;
    const auto found = std::ranges::find_if_not(row, fits);
    return Outlier{found - row.begin(), *found};
  }
  return std::nullopt;
}

void encodeGroup(const Block<float> &weights, const MatrixLayout &layout, uint8_t *group) {
  if (layout.affine)
    encodeAffine(weights, layout, group);
  else if (layout.bits == 16)
    encodeNarrow(weights, layout.floatStorage.isBF16(), group);
  else
    std::memcpy(group, &weights, sizeof weights);
}

} // namespace ingot::packing
