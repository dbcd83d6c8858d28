#pragma once

#include "dialects/llm/llm.h"

#include "dialects/fused/dialect.h.inc"
#define GET_OP_CLASSES
#include "dialects/fused/ops.h.inc"

namespace ingot::fused {

/// The type with f32 in place of f16 or bf16 elements.
mlir::Type unrounded(mlir::Type type);

/// Whether the op can be computed from one row of each operand.
bool isRowLocal(mlir::Operation *op);

/// Whether the op can be computed from a few neighbouring columns of one row.
bool isColumnLocal(mlir::Operation *op);

/// Whether the op can give any of its columns from the same ones of its operands, once it has
/// seen the row.
bool givesAnyColumns(mlir::Operation *op);

/// Whether all that `block` does to compute the value can give any columns.
bool givesAnyColumns(mlir::Value value, mlir::Block &block);

/// Whether the use reads out of order, and so needs its value stored by an earlier kernel.
bool readsFromMemory(mlir::OpOperand &use);

/// What a value in an epilogue is computed from: the product, a result of its split, or null.
mlir::Value productPart(mlir::Value value, mlir::Region &epilogue);

/// The value from outside its op whose memory a result updates in place, or null.
mlir::Value updatedValue(mlir::OpResult result);

/// What a fused op's kernel iterates over.
llm::Domain workDomain(mlir::Operation *op);

/// One head's softmax state, in floats: the weighted values, then the largest score and the sum of
/// weights. Both parts are padded to whole cache lines.
struct SoftmaxState {
  explicit SoftmaxState(int64_t headSize)
      : maximum(llvm::divideCeilSigned(headSize, 16) * 16), sum(maximum + 1), size(maximum + 16) {}

  int64_t maximum;
  int64_t sum;
  int64_t size;
};

} // namespace ingot::fused
