#pragma once

#include "kernels/common/kernel_emitter.h"
#include "runtime/plan/kernel_abi.h"

#include <cstddef>

namespace ingot::kernels {

/// One of a step's split tokens, and the partial results of the segments that it sees.
struct SplitToken {
  SplitToken(KernelEmitter &e, fused::MergeAttentionOp op, Val number) {
    auto field = [&](size_t offset) {
      return e.field<abi::SplitToken>(op.getSplitTokens(), number, offset).loadIndex();
    };
    token = field(offsetof(abi::SplitToken, token));
    firstPartial = field(offsetof(abi::SplitToken, firstPartial));
    endPartial = firstPartial + field(offsetof(abi::SplitToken, partialCount));
    if (op.getPositions()) {
      const Val position = (e.memory(op.getPositions()) + token).loadIndex();
      firstPartial =
          firstPartial + e.firstVisible(position, op.getWindowAttr().getInt()) / kSegmentKeys;
    }
  }

  Val token, firstPartial, endPartial;
};

} // namespace ingot::kernels
