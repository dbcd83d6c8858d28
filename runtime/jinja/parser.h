#pragma once

#include "runtime/jinja/syntax.h"

namespace ingot::jinja {

/// Gives a Body.
Node parse(std::string_view source);

} // namespace ingot::jinja
