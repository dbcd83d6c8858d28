#pragma once

#include "runtime/support/physical_memory.h"

#include <cstdint>
#include <string_view>

namespace ingot {

/// Reads the value of --memory: "24GiB", "9.6GiB", "8GB", plain bytes, or "40%" of `wholeBytes`.
/// Anything else is wrong usage.
uint64_t parseMemorySize(std::string_view text, uint64_t wholeBytes);

} // namespace ingot
