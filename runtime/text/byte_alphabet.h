#pragma once

#include <string>
#include <string_view>

/// Byte-level vocabularies spell each of the 256 bytes as one visible character.
namespace ingot::text {

void appendSpelledBytes(std::string &spelling, std::string_view bytes);

/// The inverse. A spelling with any character outside the alphabet stands for itself.
std::string bytesOfSpelling(std::string_view spelling);

} // namespace ingot::text
