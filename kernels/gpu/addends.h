#pragma once

#include "kernels/gpu/block.h"

namespace ingot::kernels::gpu {

/// A block's share of a matmul's product, in shared memory as [segment][token][column].
struct BlockProduct {
  Ptr sums;
  int64_t segments;
  int64_t segmentStride;
  int64_t tokenStride;
  int64_t columns;
  Val firstOutput, firstRow, tokens;

  /// Adds the segments in order.
  Val total(Val token, Val column, int64_t lanes) const {
    const Ptr first = sums + token * tokenStride + column;
    Val total = first.load(lanes);
    for (int64_t segment = 1; segment < segments; ++segment)
      total = total + (first + segment * segmentStride).load(lanes);
    return total;
  }
};

/// Adds the sparse part of the weights to the product, which it leaves in one segment.
void addAddends(Block &e, fused::MatmulOp op, BlockProduct &product);

} // namespace ingot::kernels::gpu
