#pragma once

#include "kernels/gpu/block.h"

namespace ingot::kernels::gpu {

/// Adds the kernel's functions to `code`, and gives a `#plan.launch` for each bucket. Fails with a
/// diagnostic where the op is beyond these generators.
mlir::FailureOr<mlir::ArrayAttr> generateKernel(const Destination &destination);

/// One function of a kernel, and its grid for a given most rows.
struct Variant {
  std::string function;
  int64_t threads;
  /// It serves steps of up to this many rows that no earlier variant does.
  int64_t maxRows;
  std::function<int64_t(int64_t rows)> blocksX;
  int64_t blocksY = 1;
};

using Variants = llvm::SmallVector<Variant, 3>;

constexpr int64_t kAnyRows = INT64_MAX;

/// A function's name: its kernel's, and what sets it apart.
std::string functionName(const Destination &destination, const llvm::Twine &suffix = "");

Variants emitMatmul(const Destination &destination, fused::MatmulOp op);
Variants emitRows(const Destination &destination, fused::RowsOp op);
Variants emitAttention(const Destination &destination, fused::AttentionOp op);
Variants emitMergeAttention(const Destination &destination, fused::MergeAttentionOp op);
Variants emitSample(const Destination &destination, fused::SampleOp op);

} // namespace ingot::kernels::gpu
