#pragma once

#include <cstdint>
#include <vector>

namespace ingot {

/// Hands out the page numbers of one cache group. Not thread-safe.
class PageAllocator {
public:
  explicit PageAllocator(int32_t pages) : pages_(pages) {}

  int32_t available() const { return pages_ - used_ + static_cast<int32_t>(released_.size()); }

  /// Prefers a released page, whose memory is already committed. Fails if none is available.
  int32_t allocate();

  /// `page` came from allocate().
  void release(int32_t page) noexcept { released_.push_back(page); }

private:
  int32_t pages_;
  /// Pages from this one on have never been handed out.
  int32_t used_ = 0;
  std::vector<int32_t> released_;
};

} // namespace ingot
