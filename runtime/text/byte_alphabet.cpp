#include "runtime/text/byte_alphabet.h"

#include "runtime/text/unicode.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

namespace ingot::text {
namespace {

struct Alphabet {
  std::array<char32_t, 256> characterOf{};
  std::array<std::optional<char>, 512> byteOf{};
};

/// Visible Latin-1 characters stand for their own code. The rest take U+0100 onwards, in order.
constexpr Alphabet kAlphabet = [] {
  Alphabet alphabet;
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool visible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    const char32_t character = visible ? byte : spare++;
    alphabet.characterOf[byte] = character;
    alphabet.byteOf[character] = std::optional(static_cast<char>(byte));
  }
  return alphabet;
}();

} // namespace

void appendSpelledBytes(std::string &spelling, std::string_view bytes) {
  for (const char byte : bytes)
    appendUtf8(spelling, kAlphabet.characterOf[static_cast<uint8_t>(byte)]);
}

std::string bytesOfSpelling(std::string_view spelling) {
  std::string bytes;
  for (std::string_view rest = spelling; !rest.empty();) {
    const Utf8Sequence next = firstSequence(rest);
    if (next.codePoint >= kAlphabet.byteOf.size() || !kAlphabet.byteOf[next.codePoint])
      return std::string(spelling);
    bytes += *kAlphabet.byteOf[next.codePoint];
    rest.remove_prefix(next.size);
  }
  return bytes;
}

std::string fallbackSpelling(uint32_t byte) { return fmt::format("<0x{:02X}>", byte); }

std::optional<char> byteOfFallback(std::string_view spelling) {
  if (spelling.size() != 6 || !spelling.starts_with("<0x") || !spelling.ends_with('>'))
    return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(&spelling[3], &spelling[5], byte, 16).ptr != &spelling[5])
    return std::nullopt;
  return static_cast<char>(byte);
}

} // namespace ingot::text
