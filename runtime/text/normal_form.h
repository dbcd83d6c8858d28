#pragma once

#include "runtime/text/tokenizer_generated.h"

#include <string>

namespace ingot::text {

/// Brings valid UTF-8 into one of Unicode's four normal forms, in O(n log n) time.
void toNormalForm(std::string &text, fb::text::NormalizerKind kind);

} // namespace ingot::text
