#pragma once

#include "compiler/families/model_spec.h"
#include "dialects/llm/llm.h"

#include <map>

namespace ingot {

/// Declares a model's weights as they are first used. Not thread-safe.
class WeightSymbols {
public:
  /// Symbols are made by `declarations`, and references to them by `code`.
  WeightSymbols(const spec::Model &model, mlir::SymbolTable &symbols,
                mlir::ImplicitLocOpBuilder &declarations, mlir::ImplicitLocOpBuilder &code);

  /// Equal slices are one symbol, so a tied head is stored once. `plus` is added to each value.
  mlir::Value refer(const spec::Slice &slice, double plus = 0);

  /// `x`, with its columns in the order in which the plan holds the inputs of `matrix`. Matrices
  /// with equal orders get the same value, so that they can be merged.
  mlir::Value orderFor(const spec::Slice &matrix, mlir::Value x);

private:
  const QuantizedMatrix *quantized(const spec::Slice &slice) const;
  mlir::Value declare(const std::string &name, mlir::RankedTensorType type, llm::SliceAttr recipe);

  const spec::Model &model_;
  mlir::SymbolTable &symbols_;
  mlir::ImplicitLocOpBuilder &declarations_;
  mlir::ImplicitLocOpBuilder &code_;
  llvm::DenseMap<mlir::Attribute, llm::WeightOp> weights_;
  llvm::DenseMap<mlir::Value, std::map<std::vector<int32_t>, mlir::Value>> ordered_;
};

} // namespace ingot
