#include "tools/sim/driver/pinned_memory.h"

#include "tools/sim/driver/status.h"
#include "tools/sim/machine/device_memory.h"

#include <sys/mman.h>

#include <algorithm>

namespace ingot::sim {

PinnedMemory::~PinnedMemory() {
  for (const auto &[start, buffer] : buffers_)
    ::munmap(start, buffer.bytes);
}

void *PinnedMemory::allocate(uint64_t bytes, int device) {
  if (bytes == 0)
    misuse(Status::InvalidValue, "the size is 0");
  void *start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    throw DriverError(Status::OutOfMemory);
  poisonHost(start, bytes);
  buffers_.emplace(start, Buffer{bytes, device});
  usedBytes_ += bytes;
  return start;
}

HostRange PinnedMemory::buffer(void *start) const {
  const auto found = buffers_.find(start);
  if (found == buffers_.end())
    misuse(Status::InvalidValue, "{} does not start a pinned buffer, or was already freed", start);
  return {start, found->second.bytes};
}

void PinnedMemory::free(void *start) {
  const uint64_t bytes = buffer(start).bytes;
  ::munmap(start, bytes);
  buffers_.erase(start);
  usedBytes_ -= bytes;
}

void PinnedMemory::checkPinned(HostRange range) const {
  if (const auto after = buffers_.upper_bound(range.start); after != buffers_.begin()) {
    const auto &[start, buffer] = *std::prev(after);
    const uint64_t offset =
        reinterpret_cast<uintptr_t>(range.start) - reinterpret_cast<uintptr_t>(start);
    if (offset < buffer.bytes && range.bytes <= buffer.bytes - offset)
      return;
    if (offset < buffer.bytes)
      misuse(Status::InvalidValue, "{} bytes at offset {} overrun a pinned buffer of {}",
             range.bytes, offset, buffer.bytes);
  }
  misuse(Status::InvalidValue, "host memory at {} is not pinned, so the copy is not asynchronous",
         range.start);
}

size_t PinnedMemory::countOn(int device) const {
  return std::ranges::count_if(buffers_,
                               [&](const auto &entry) { return entry.second.device == device; });
}

void poisonHost(void *start, uint64_t bytes) {
  auto *out = static_cast<uint8_t *>(start);
  for (uint64_t index = 0; index < bytes; ++index)
    out[index] = static_cast<uint8_t>(index % 2 == 0 ? kPoison : kPoison >> 8);
}

} // namespace ingot::sim
