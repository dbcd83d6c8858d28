#include "tools/sim/driver/elf_image.h"

#include <algorithm>
#include <cstring>

namespace ingot::sim {
namespace {

template <typename T>
T readAt(const char *bytes, uint64_t offset) {
  T value;
  std::memcpy(&value, bytes + offset, sizeof value);
  return value;
}

} // namespace

std::optional<ElfImage> readElf(const void *image) {
  const auto *bytes = static_cast<const char *>(image);
  if (std::strncmp(bytes, ELFMAG, SELFMAG) != 0 || bytes[EI_CLASS] != ELFCLASS64)
    return std::nullopt;
  const auto header = readAt<Elf64_Ehdr>(bytes, 0);
  uint64_t end = sizeof header;
  for (uint64_t index = 0; index < header.e_phnum; ++index) {
    const uint64_t at = header.e_phoff + index * sizeof(Elf64_Phdr);
    const auto segment = readAt<Elf64_Phdr>(bytes, at);
    end = std::max({end, at + sizeof segment, segment.p_offset + segment.p_filesz});
  }
  for (uint64_t index = 0; index < header.e_shnum; ++index) {
    const uint64_t at = header.e_shoff + index * sizeof(Elf64_Shdr);
    const auto section = readAt<Elf64_Shdr>(bytes, at);
    const uint64_t storedBytes = section.sh_type == SHT_NOBITS ? 0 : section.sh_size;
    end = std::max({end, at + sizeof section, section.sh_offset + storedBytes});
  }
  return ElfImage{header, {bytes, end}};
}

} // namespace ingot::sim
