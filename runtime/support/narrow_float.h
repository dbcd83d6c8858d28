#pragma once

#include <bit>
#include <cstdint>

namespace ingot {

inline float bf16ToFloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

/// Rounds to nearest even. The value must not be NaN.
inline uint16_t floatToBf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

inline float f16ToFloat(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t magnitude = bits & 0x7fffU;
  uint32_t wide = (magnitude << 13) + (112U << 23);
  if (magnitude >= 0x7c00)
    wide |= 0x7f800000;
  else if (magnitude < 0x0400)
    wide = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(sign | wide);
}

/// Rounds to nearest even; overflow gives infinity. The value must not be NaN.
inline uint16_t floatToF16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7fffffff;
  uint32_t narrow = 0x7c00;
  if (magnitude < 0x38800000) // Adding 0.5 rounds to the subnormals' spacing of 2^-24.
    narrow = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
  else if (magnitude < 0x47800000)
    narrow = (magnitude - (112U << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  return static_cast<uint16_t>(((bits >> 16) & 0x8000) | narrow);
}

} // namespace ingot
