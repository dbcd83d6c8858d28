#include "runtime/engine/page_allocator.h"

#include "runtime/support/error.h"

#include <bit>

namespace ingot {

int32_t PageAllocator::allocate() {
  if (!released_.empty()) {
    const int32_t page = released_.back();
    released_.pop_back();
    return page;
  }
  if (used_ == pages_)
    fail(ErrorKind::DoesNotFit,
         "all {} pages of the KV pool are in use. Run fewer or shorter sequences at once.", pages_);
  // So that release() never allocates.
  released_.reserve(std::bit_ceil(static_cast<size_t>(used_) + 1));
  return used_++;
}

} // namespace ingot
