#pragma once

#include "runtime/jinja/value.h"

#include <optional>

namespace ingot::jinja {

/// Python's json.loads, which keeps the order of keys. Refuses broken syntax and deep nesting,
/// naming `source`.
Value fromJson(std::string_view text, const std::string &source);

/// The options of Python's json.dumps.
struct JsonStyle {
  bool onlyAscii = false;
  /// Without it, all is on one line.
  std::optional<std::string> indent;
  std::string itemSeparator = ", ";
  std::string keySeparator = ": ";
  bool sortKeys = false;
};

std::string toJson(const Value &value, const JsonStyle &style = {});

} // namespace ingot::jinja
