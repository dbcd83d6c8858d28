#include "runtime/support/text_format.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <array>

namespace ingot {

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto *bytes = reinterpret_cast<const uint8_t *>(text.data());
    int32_t code = 0;
    const auto size = utf8proc_iterate(bytes, std::ssize(text), &code);
    if (size < 0 || code < 0x20 || code == 0x7f)
      result += fmt::format("\\x{:02x}", bytes[0]);
    else if (code >= 0x80 && code < 0xa0) // The C1 controls.
      result += fmt::format("\\u{:04x}", code);
    else
      result += text.substr(0, size);
    text.remove_prefix(size < 0 ? 1 : size);
  }
  return result;
}

std::string formatBytes(uint64_t bytes) {
  if (bytes < 1024)
    return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit)
    value /= 1024;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

} // namespace ingot
