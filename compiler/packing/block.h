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

} // namespace ingot::packing
