#pragma once

#include <elf.h>

#include <optional>
#include <string_view>

namespace ingot::sim {

struct ElfImage {
  Elf64_Ehdr header;
  std::string_view bytes; ///< Up to the end of its last table, section or segment.
};

/// Empty if the image does not start as a 64-bit ELF file. Like a driver, it trusts the offsets.
std::optional<ElfImage> readElf(const void *image);

} // namespace ingot::sim
