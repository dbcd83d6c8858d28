#include "runtime/text/byte_alphabet.h"

#include "runtime/text/unicode.h"

#include <array>
#include <cstdint>
#include <optional>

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

} // namespace ingot::text
