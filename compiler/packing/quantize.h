#pragma once

#include "compiler/packing/block.h"

namespace ingot::packing {

/// A weight is close to scale * (code - 2^(bits - 1)). Of several f16 scales for each column, keeps
/// the one with the least squared error.
CodedBlock quantize(const Block<float> &weights, int64_t bits);

} // namespace ingot::packing
