#pragma once

#include "runtime/text/tokenizer_generated.h"

#include <string>

namespace ingot::text {

/// Rewrites valid UTF-8 in O(n log n) time.
void normalize(std::string &text, fb::text::NormalizerKind kind);

} // namespace ingot::text
