#pragma once

#include "compiler/packing/block.h"
#include "kernels/target.h"

#include <optional>

namespace ingot::packing {

/// The largest weight that an encoding can hold, and what to tell someone who has a larger one.
struct Range {
  float largest;
  std::string_view remedy;
};

Range rangeOf(const kernels::MatrixLayout &layout);

/// A value that is NaN, or larger in magnitude than `largest`.
std::optional<Outlier> findOutlier(const Block<float> &weights, float largest);

/// Writes one group into its panel, which starts as zeros. Every weight must be within the
/// encoding's range.
void encodeGroup(const Block<float> &weights, const kernels::Target &target,
                 const kernels::MatrixLayout &layout, int64_t group, uint8_t *panel);
void encodeGroup(const CodedBlock &block, const kernels::Target &target,
                 const kernels::MatrixLayout &layout, int64_t group, uint8_t *panel);

} // namespace ingot::packing
