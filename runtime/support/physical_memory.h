#pragma once

#include <unistd.h>

#include <cstdint>

namespace ingot {

/// This machine's physical memory.
inline uint64_t hostMemoryBytes() {
  return static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
}

} // namespace ingot
