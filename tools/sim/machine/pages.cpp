#include "tools/sim/machine/pages.h"

#include "runtime/support/error.h"
#include "runtime/support/file_descriptor.h"
#include "runtime/support/text_format.h"
#include "tools/sim/machine/device_memory.h"

#include <sys/mman.h>

#include <algorithm>

namespace ingot::sim {
namespace {

/// Large enough that the largest card's memory stays within Linux's default of 65530 mappings.
constexpr uint64_t kPoisonFileBytes = 8 << 20;

FileDescriptor createPoisonFile() {
  FileDescriptor file(::memfd_create("ingot-sim-poison", MFD_CLOEXEC));
  if (!file)
    failWithErrno("create", "the simulator's file of poison");
  const std::vector<uint16_t> poison(32 << 10, kPoison);
  const size_t bytes = poison.size() * sizeof(uint16_t);
  for (uint64_t written = 0; written < kPoisonFileBytes; written += bytes)
    if (::write(file.get(), poison.data(), bytes) != static_cast<ssize_t>(bytes))
      failWithErrno("write", "the simulator's file of poison");
  return file;
}

void *mapPrivately(void *at, uint64_t bytes, int flags, int file) {
  void *data =
      ::mmap(at, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | flags, file, 0);
  if (data == MAP_FAILED)
    failWithErrno("map", formatBytes(bytes) + " for the simulator");
  return data;
}

} // namespace

Pages::Pages(uint64_t bytes, Content content)
    : data_(mapPrivately(nullptr, bytes, MAP_ANONYMOUS, -1)), bytes_(bytes) {
  if (content == Content::Zero)
    return;
  try {
    // Every page starts as a copy-on-write view of the same file.
    static const FileDescriptor poison = createPoisonFile();
    for (uint64_t offset = 0; offset < bytes; offset += kPoisonFileBytes)
      mapPrivately(data() + offset, std::min(kPoisonFileBytes, bytes - offset), MAP_FIXED,
                   poison.get());
  } catch (...) {
    ::munmap(data_, bytes_);
    throw;
  }
}

Pages::~Pages() { ::munmap(data_, bytes_); }

} // namespace ingot::sim
