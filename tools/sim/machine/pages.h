#pragma once

#include <cstdint>

namespace ingot::sim {

/// Address space whose pages take host memory only once they are written.
class Pages {
public:
  enum class Content { Zero, Poison };

  Pages(uint64_t bytes, Content content);
  Pages(const Pages &) = delete;
  Pages &operator=(const Pages &) = delete;
  ~Pages();

  template <typename T = uint8_t>
  T *data() const {
    return static_cast<T *>(data_);
  }

private:
  void *data_;
  uint64_t bytes_;
};

} // namespace ingot::sim
