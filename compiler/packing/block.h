#pragma once

#include "kernels/common/layout.h"

#include <array>

namespace ingot::packing {

using kernels::kGroup;
using kernels::kPanel;

/// A value for each column of a panel. Loops over these vectorise without reordering any sum.
template <typename T>
using PerColumn = std::array<T, kPanel>;

/// One group of one panel, as [input][column].
template <typename T>
using Block = std::array<PerColumn<T>, kGroup>;

/// A block in any encoding but floats. Each scale is exact in the encoding's type for it.
struct CodedBlock {
  Block<uint8_t> codes;
  PerColumn<float> scales;
  PerColumn<uint8_t> zeros;
};

/// A weight that an encoding cannot hold.
struct Outlier {
  int64_t column;
  float value;
};

} // namespace ingot::packing
