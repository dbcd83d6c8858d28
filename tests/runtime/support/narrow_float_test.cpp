#include "runtime/support/narrow_float.h"

#include <gtest/gtest.h>

#include <cmath>

namespace ingot {
namespace {

/// IEEE 754's definition, for finite values that are not negative.
float valueOfF16(int bits) {
  const int exponent = bits >> 10;
  const int fraction = bits & 0x3ff;
  return std::ldexp(static_cast<float>(exponent == 0 ? fraction : 1024 + fraction),
                    std::max(exponent, 1) - 25);
}

TEST(F16, WidensEveryValue) {
  for (uint16_t bits = 0; bits < 0x7c00; ++bits) {
    ASSERT_EQ(f16ToFloat(bits), valueOfF16(bits));
    ASSERT_EQ(f16ToFloat(bits | 0x8000), -valueOfF16(bits));
  }
  EXPECT_EQ(f16ToFloat(0xfc00), -INFINITY);
  EXPECT_TRUE(std::isnan(f16ToFloat(0x7c01)));
}

TEST(F16, RoundsToNearestAndTiesToEvenBetweenAllNeighbours) {
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const float tie = (valueOfF16(bits) + valueOfF16(bits + 1)) / 2;
    ASSERT_EQ(floatToF16(-valueOfF16(bits)), bits | 0x8000);
    ASSERT_EQ(floatToF16(std::nextafter(tie, 0.0F)), bits);
    ASSERT_EQ(floatToF16(tie), bits + bits % 2);
    ASSERT_EQ(floatToF16(std::nextafter(tie, INFINITY)), bits + 1);
  }
  EXPECT_EQ(floatToF16(1e30F), 0x7c00);
}

TEST(Bf16, RoundsToNearestAndTiesToEven) {
  EXPECT_EQ(bf16ToFloat(floatToBf16(1 + 0x1p-8F)), 1);
  EXPECT_EQ(bf16ToFloat(floatToBf16(1 + 0x1.01p-8F)), 1 + 0x1p-7F);
  EXPECT_EQ(bf16ToFloat(floatToBf16(-1 - 0x3p-8F)), -1 - 0x1p-6F);
}

} // namespace
} // namespace ingot
