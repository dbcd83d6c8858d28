#pragma once

#include "dialects/llm/llm.h"

#include <mlir/IR/BuiltinOps.h>

namespace ingot::passes {

/// Which ops read each weight, for passes that rewrite recipes.
class WeightUses {
public:
  explicit WeightUses(mlir::ModuleOp module);

  llvm::ArrayRef<llm::RefOp> refs(llm::WeightOp weight) const;

  /// The weight behind `value`, if it is one slice that only this one operand reads; else null.
  llm::WeightOp privateWeight(mlir::Value value) const;

  /// The weights whose outputs are the columns of a value, and the values on the way from them.
  struct ColumnSources {
    llvm::SmallVector<llm::WeightOp> weights;
    llvm::SmallVector<mlir::Value> values;
  };

  /// Adds to `sources`. Fails if reordering them would change more than the order of the value's
  /// columns, within each head where they pass through a norm.
  bool collectColumnSources(mlir::Value value, ColumnSources &sources) const;

  mlir::SymbolTable &symbols() { return symbols_; }

private:
  mlir::SymbolTable symbols_;
  llvm::DenseMap<mlir::StringAttr, llvm::SmallVector<llm::RefOp, 1>> refs_;
};

} // namespace ingot::passes
