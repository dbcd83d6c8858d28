#pragma once

#include "runtime/grammar/automaton.h"

#include <optional>
#include <string>

namespace ingot::grammar {

struct StringFormat {
  /// Empty for a format that says nothing of the text.
  std::string regex;
  uint32_t maxLength = kUnbounded;
};

/// The usual spellings of a JSON Schema `format`, all of them valid. Empty for an unknown name.
std::optional<StringFormat> findStringFormat(std::string_view name);

} // namespace ingot::grammar
