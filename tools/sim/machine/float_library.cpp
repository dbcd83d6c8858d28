#include "tools/sim/machine/float_library.h"

#include "runtime/support/narrow_float.h"

#include <cmath>

namespace ingot::sim {
namespace {

float flushSubnormal(float value) {
  return std::abs(value) < 0x1p-126F ? std::copysign(0.0F, value) : value;
}

// Both vendors' instructions flush subnormals. A NaN passes unchanged, so that poison stays known.
float approximateExp2(float value) {
  return std::isnan(value) ? value : flushSubnormal(std::exp2(value));
}

float approximateLog2(float value) {
  return std::isnan(value) ? value : std::log2(flushSubnormal(value));
}

// x86-64 and AArch64 pass a 16-bit float in the low bits of the register that a float would take.
float inRegister(uint32_t bits) { return std::bit_cast<float>(bits); }

float extendF16(float half) { return f16ToFloat(std::bit_cast<uint32_t>(half)); }

float truncateToF16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return inRegister(std::isnan(value) ? (bits >> 16 & 0x8000) | 0x7e00 | (bits >> 13 & 0x3ff)
                                      : floatToF16(value));
}

float truncateToBf16(float value) {
  return inRegister(std::isnan(value) ? std::bit_cast<uint32_t>(value) >> 16 | 0x40
                                      : floatToBf16(value));
}

/// Rounding to odd first lets the second rounding give what a single one would.
template <float (*Truncate)(float)>
float truncateDouble(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value))
    return Truncate(nearest);
  const uint32_t towardsZero =
      std::bit_cast<uint32_t>(nearest) - (std::abs(nearest) > std::abs(value) ? 1 : 0);
  return Truncate(std::bit_cast<float>(towardsZero | 1));
}

} // namespace

std::vector<HostSymbol> floatLibrary() {
  return {{hook::kExp2, &approximateExp2},
          {hook::kLog2, &approximateLog2},
          {"__extendhfsf2", &extendF16},
          {"__truncsfhf2", &truncateToF16},
          {"__truncsfbf2", &truncateToBf16},
          {"__truncdfhf2", &truncateDouble<truncateToF16>},
          {"__truncdfbf2", &truncateDouble<truncateToBf16>}};
}

} // namespace ingot::sim
