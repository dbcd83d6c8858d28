#include "tests/runtime/device/allocation_count.h"

#include <cstddef>

std::atomic<int64_t> ingot::test::allocations = 0;

// The linker's --wrap sends operator new through here.
void *realNew(size_t size) asm("__real__Znwm");
void *countingNew(size_t size) asm("__wrap__Znwm");
void *countingNew(size_t size) {
  ingot::test::allocations.fetch_add(1, std::memory_order_relaxed);
  return realNew(size);
}
