#include "compiler/packing/encode.h"

#include "compiler/packing/quantize.h"
#include "kernels/cpu/layout.h"
#include "kernels/gpu/layout.h"
#include "runtime/support/narrow_float.h"

#include <cfloat>
#include <cmath>
#include <cstring>

namespace ingot::packing {
namespace {

using kernels::MatrixLayout;
using kernels::cpu::kChunk;
using kernels::cpu::kQuad;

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

void encodeForCpu(const Block<float> &weights, const MatrixLayout &layout, uint8_t *group) {
  if (layout.affine)
    encodeAffine(weights, layout, group);
  else if (layout.bits == 16)
    encodeNarrow(weights, layout.floatStorage.isBF16(), group);
  else
    std::memcpy(group, &weights, sizeof weights);
}

/// `code(input, column)` gives the bits of one weight.
template <typename Code>
void scatterOctets(Code code, kernels::gpu::MatrixInstruction instruction,
                   const MatrixLayout &layout, int64_t step, int64_t column, uint8_t *run) {
  using namespace kernels::gpu;
  const int64_t pairsInWord = 16 / layout.bits;
  for (int64_t octet = 0; octet < kStepOctets; ++octet) {
    std::array<uint32_t, kOctet / 2> words{};
    for (int64_t pair = 0; pair < kOctet / 2; ++pair) {
      const int64_t input = octet * kOctet + 2 * pair;
      const uint32_t both = code(input, column) | code(input + 1, column) << 16;
      words[pair / pairsInWord] |= both << (pair % pairsInWord * layout.bits);
    }
    std::memcpy(
        run + octetOffset(instruction, layout.bits, column % kTile, step * kStepOctets + octet),
        words.data(), kOctet * layout.bits / 8);
  }
}

void encodeForGpu(const Block<float> &weights, kernels::gpu::MatrixInstruction instruction,
                  const MatrixLayout &layout, int64_t group, uint8_t *panel) {
  using namespace kernels::gpu;
  const int64_t runSteps = layout.groups / layout.runs;
  const int64_t step = group % runSteps;
  const std::optional<QuantizedBlock> quantized =
      layout.affine ? std::optional(quantize(weights, layout.bits)) : std::nullopt;
  const bool bf16 = !quantized && layout.floatStorage.isBF16();
  auto code = [&](int64_t input, int64_t column) -> uint32_t {
    if (quantized)
      return quantized->codes[input][column];
    return bf16 ? floatToBf16(weights[input][column]) : floatToF16(weights[input][column]);
  };
  for (int64_t column = 0; column < kPanel; ++column) {
    uint8_t *run = panel + (column / kTile * layout.runs + group / runSteps) * layout.runBytes;
    scatterOctets(code, instruction, layout, step, column, run);
    if (quantized)
      std::memcpy(run + layout.codeBytes + 2 * scaleIndex(column % kTile, step),
                  &quantized->scales[column], 2);
  }
}

} // namespace

Range rangeOf(const MatrixLayout &layout) {
  constexpr float kLargestF16 = 65504;
  // A GPU decodes to f16, and a code can stand for a little more than the largest weight.
  if (layout.affine)
    return {kLargestF16 / 2, "which is too large to quantize. Leave out --quantize."};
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

void encodeGroup(const Block<float> &weights, const kernels::Target &target,
                 const MatrixLayout &layout, int64_t group, uint8_t *panel) {
  if (const kernels::gpu::Target *gpu = target.gpu())
    encodeForGpu(weights, gpu->architecture.instruction, layout, group, panel);
  else
    encodeForCpu(weights, layout, panel + group * layout.runBytes);
}

} // namespace ingot::packing
