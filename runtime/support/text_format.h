#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ingot {

/// Escapes control characters, so that a name from a file cannot drive a terminal or forge a line.
std::string printable(std::string_view text);

/// "257.3 MiB".
std::string formatBytes(uint64_t bytes);

} // namespace ingot
