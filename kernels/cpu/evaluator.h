#pragma once

#include "kernels/cpu/kernel.h"

namespace ingot::kernels::cpu {

/// Inlines the `llm` ops of a fused region into a kernel, for one row. Values are computed where
/// they are asked for, kChunk columns at a time, and stay in registers.
class RowEvaluator {
public:
  /// Gives kChunk columns of the region's argument, or of one part of it.
  using ProductReader = std::function<Val(mlir::Value part, Val column)>;

  /// Emits what needs the whole row first, such as a norm's statistics.
  RowEvaluator(Task &e, mlir::Region &region, Val row, ProductReader product = {});

  /// Lanes past the value's width are undefined.
  Val at(mlir::Value value, Val column);
  /// With zeros past the value's width.
  Val paddedAt(mlir::Value value, Val column);

  /// Stores one chunk of what `output` stores.
  void store(mlir::OpOperand &output, Val column);

private:
  struct Statistics {
    Val mean;
    Val inverseDeviation;
  };

  Val sumOverRow(mlir::Value value, llvm::function_ref<Val(Val)> term);
  Statistics measure(mlir::Value input, const llvm::APFloat &epsilon, bool centered);
  Ptr lookUp(llm::EmbedOp op);
  Ptr tabulate(llm::RotationsOp op);
  Val rotate(llm::RopeOp op, Val column);
  void writeCache(llm::CacheWriteOp op, Val column);
  Val zeroPadding(Val chunk, int64_t width, Val column);

  Task &e_;
  mlir::Region &region_;
  Val row_;
  ProductReader product_;
  llvm::DenseMap<mlir::Operation *, Statistics> statistics_;
  /// Values that are cheaper to make whole, in scratch memory.
  llvm::DenseMap<mlir::Value, Ptr> wholeRows_;
};

/// What a region stores: the input of each cache write, and each activation that it yields.
llvm::SmallVector<mlir::OpOperand *> outputsOf(mlir::Region &region);

} // namespace ingot::kernels::cpu
