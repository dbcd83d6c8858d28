#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// The two ways in which vocabularies spell bytes.
namespace ingot::text {

/// Byte-level vocabularies spell each of the 256 bytes as one visible character.
void appendSpelledBytes(std::string &spelling, std::string_view bytes);

/// The inverse. A spelling with any character outside the alphabet stands for itself.
std::string bytesOfSpelling(std::string_view spelling);

/// Vocabularies with byte fallback have a token for each byte, such as "<0x0A>".
std::string fallbackSpelling(uint32_t byte);

/// The inverse. Absent for any other token.
std::optional<char> byteOfFallback(std::string_view spelling);

} // namespace ingot::text
