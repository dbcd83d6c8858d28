#pragma once

#include "runtime/jinja/value.h"

namespace ingot::jinja {

struct Token {
  enum class Type : uint8_t {
    Text,     ///< What stands between tags, after white space control.
    Constant, ///< A string or a number.
    Name,
    Symbol, ///< An operator, a bracket, or a tag's start or end.
    End,
  };
  Type type;
  uint32_t line;
  /// For a Name or a Symbol.
  std::string spelling;
  /// For a Text or a Constant.
  Value value;
};

/// Cuts a template into tokens, with trim_blocks and lstrip_blocks on. The last one is End.
std::vector<Token> tokenize(std::string_view source);

/// The message may quote a template or its input, so it is cut short.
[[noreturn]] void refuseAt(uint32_t line, std::string_view message);

} // namespace ingot::jinja
