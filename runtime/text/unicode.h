#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ingot::text {

/// The UTF-8 sequence at the start of some bytes.
struct Utf8Sequence {
  enum class State {
    Valid,
    Invalid,   ///< `size` bytes that one U+FFFD replaces.
    Truncated, ///< The bytes end, but more could make it valid.
  };
  State state;
  size_t size;
  char32_t codePoint;
};

/// `bytes` must not be empty.
Utf8Sequence firstSequence(std::string_view bytes);

/// `text` must be valid UTF-8 and not empty.
Utf8Sequence lastSequence(std::string_view text);

/// The length of the longest prefix that is valid UTF-8.
size_t validUtf8Prefix(std::string_view bytes);

void appendUtf8(std::string &text, char32_t codePoint);

/// \s and \w as Unicode defines them for regular expressions (UTS #18).
bool isWhitespace(char32_t codePoint);
bool isWordCharacter(char32_t codePoint);

} // namespace ingot::text
