#pragma once

#include "compiler/checkpoint/scalar_type.h"
#include "runtime/support/mapped_file.h"

#include <vector>

namespace ingot {

/// Where a tensor's elements lie in a storage. All numbers count elements, and none is negative.
struct TensorLayout {
  ScalarType type;
  int64_t offset;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

/// The tensor's size when row-major. Empty if that overflows, or if an element lies outside the
/// storage. The functions below need a layout that has passed.
std::optional<int64_t> checkedByteSize(const TensorLayout &layout, size_t storageBytes);

bool isRowMajor(const TensorLayout &layout);

/// Copies the elements into `target`, in row-major order.
void gatherRowMajor(const TensorLayout &layout, Bytes storage, std::span<uint8_t> target);

} // namespace ingot
