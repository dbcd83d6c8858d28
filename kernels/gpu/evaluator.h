#pragma once

#include "kernels/common/row_evaluator.h"
#include "kernels/gpu/block.h"

namespace ingot::kernels::gpu {

/// Each thread evaluates an octet at a time. Where the region has a norm, the whole block must be
/// on one row.
class Evaluator final : public RowEvaluator {
public:
  Evaluator(Block &e, mlir::Region &region, Val row, ProductReader product = {});

private:
  Val sumOverRow(int64_t width, llvm::function_ref<Val(Val)> term) override;
  ChunkSource lookUp(llm::EmbedOp op, Val id) override;
  ChunkSource constants(int64_t width, std::function<double(int64_t)> number) override;

  Block &block_;
};

} // namespace ingot::kernels::gpu
