#include "tools/cli/memory_size.h"

#include "runtime/support/error.h"

#include <array>
#include <charconv>

namespace ingot {

uint64_t parseMemorySize(std::string_view text, uint64_t wholeBytes) {
  const auto units = std::to_array<std::pair<std::string_view, double>>(
      {{"", 1},
       {"B", 1},
       {"kB", 1e3},
       {"KB", 1e3},
       {"MB", 1e6},
       {"GB", 1e9},
       {"TB", 1e12},
       {"KiB", 0x1p10},
       {"MiB", 0x1p20},
       {"GiB", 0x1p30},
       {"TiB", 0x1p40},
       {"%", static_cast<double>(wholeBytes) / 100}});
  double number = 0; // Stays 0 if the text does not start with one.
  const char *stop =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed).ptr;
  const std::string_view suffix = text.substr(stop - text.data());
  for (const auto &[unit, scale] : units) {
    const double bytes = number * scale;
    if (unit == suffix && bytes >= 1 && bytes < 0x1p63 && (unit != "%" || number <= 100))
      return static_cast<uint64_t>(bytes);
  }
  fail(ErrorKind::Usage, "--memory is '{}'. Write a size such as 24GiB, 9.6GiB, 8GB or 40%.", text);
}

} // namespace ingot
