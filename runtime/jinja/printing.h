#pragma once

#include "runtime/jinja/value.h"

namespace ingot::jinja {

/// Python's str. An undefined value gives nothing.
std::string toText(const Value &value);

/// Python's repr.
std::string represent(const Value &value);

/// Python's `pattern % values`.
std::string formatWithPercent(std::string_view pattern, const Value &values);

/// Python's str.format.
std::string formatWithBraces(std::string_view pattern, const Arguments &arguments);

} // namespace ingot::jinja
