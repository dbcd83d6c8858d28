#pragma once

#include "tools/sim/driver/work_queue.h"

#include <map>

namespace ingot::sim {

/// The page-locked host buffers that a driver has handed out. Not thread-safe.
class PinnedMemory {
public:
  PinnedMemory() = default;
  PinnedMemory(const PinnedMemory &) = delete;
  PinnedMemory &operator=(const PinnedMemory &) = delete;
  ~PinnedMemory();

  /// Poisoned. `device` is the one whose context owns it.
  void *allocate(uint64_t bytes, int device);
  /// The buffer that starts here. Anything else is a Misuse.
  HostRange buffer(void *start) const;
  /// Unmaps it, so that a later use faults.
  void free(void *start);
  /// It is a Misuse unless the range lies within one buffer.
  void checkPinned(HostRange range) const;

  uint64_t usedBytes() const { return usedBytes_; }
  size_t countOn(int device) const;

private:
  struct Buffer {
    uint64_t bytes;
    int device;
  };

  std::map<void *, Buffer, std::less<>> buffers_;
  uint64_t usedBytes_ = 0;
};

/// Fills host memory with what unwritten device memory holds.
void poisonHost(void *start, uint64_t bytes);

} // namespace ingot::sim
