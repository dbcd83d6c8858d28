#pragma once

#include "compiler/packing/block.h"

namespace ingot::packing {

/// A weight is close to scale * (code - 2^(bits - 1)).
struct QuantizedBlock {
  Block<uint8_t> codes;
  /// The bits of an f16.
  PerColumn<uint16_t> scales;
};

/// Of several scales for each column, keeps the one with the least squared error.
QuantizedBlock quantize(const Block<float> &weights, int64_t bits);

} // namespace ingot::packing
