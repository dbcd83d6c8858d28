#include "compiler/checkpoint/strided_tensor.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ingot {

std::optional<int64_t> checkedByteSize(const TensorLayout &layout, size_t storageBytes) {
  const int64_t width = byteWidth(layout.type);
  int64_t bytes = width;
  int64_t last = layout.offset;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t extent = std::max<int64_t>(layout.shape[axis], 1);
    int64_t reach = 0;
    if (__builtin_mul_overflow(bytes, extent, &bytes) ||
        __builtin_mul_overflow(extent - 1, layout.strides[axis], &reach) ||
        __builtin_add_overflow(last, reach, &last))
      return std::nullopt;
  }
  if (std::ranges::count(layout.shape, 0) > 0)
    return 0;
  return std::cmp_less(last, storageBytes / width) ? std::optional(bytes) : std::nullopt;
}

bool isRowMajor(const TensorLayout &layout) {
  int64_t expected = 1;
  for (size_t axis = layout.shape.size(); axis-- > 0;) {
    if (layout.shape[axis] != 1 && layout.strides[axis] != expected)
      return false;
    expected *= layout.shape[axis];
  }
  return true;
}

void gatherRowMajor(const TensorLayout &layout, Bytes storage, std::span<uint8_t> target) {
  const int64_t width = byteWidth(layout.type);
  std::vector<int64_t> index(layout.shape.size());
  int64_t element = layout.offset;
  for (size_t written = 0; written < target.size(); written += width) {
    std::memcpy(&target[written], &storage[element * width], width);
    for (size_t axis = index.size(); axis-- > 0;) {
      if (++index[axis] < layout.shape[axis]) {
        element += layout.strides[axis];
        break;
      }
      element -= (std::exchange(index[axis], 0) - 1) * layout.strides[axis];
    }
  }
}

} // namespace ingot
