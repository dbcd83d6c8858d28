// a = rows { A }; b = rows { B(a) }  ->  a, b = rows { A; B(A) }
//
// Such kernels do so little that a dispatch costs more than computing `a` again.

#include "passes/passes.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

using namespace mlir;

namespace ingot::passes {

#define GEN_PASS_DEF_MERGEROWS
#include "passes/passes.h.inc"

namespace {

bool canMerge(fused::RowsOp first, fused::RowsOp second) {
  if (fused::workDomain(first) != fused::workDomain(second))
    return false;
  Block &body = first.getWork().front();
  const bool selectsColumns = !second.getOps<llm::SelectColumnsOp>().empty();
  for (auto [result, computed] : llvm::zip(first.getResults(), body.back().getOperands()))
    for (OpOperand &use : result.getUses())
      if (second->isAncestor(use.getOwner()) &&
          (fused::readsFromMemory(use) ||
           (selectsColumns && !fused::givesAnyColumns(computed, body))))
        return false;
  return true;
}

void merge(fused::RowsOp first, fused::RowsOp second) {
  SmallVector<Value> stored;
  SmallVector<Value> yielded;
  for (fused::RowsOp rows : {first, second}) {
    Operation *yield = rows.getWork().front().getTerminator();
    for (auto [result, computed] : llvm::zip(rows.getResults(), yield->getOperands())) {
      const bool wasRead = !result.use_empty();
      result.replaceUsesWithIf(computed,
                               [&](OpOperand &use) { return second->isAncestor(use.getOwner()); });
      // A cache that nothing reads is for later steps.
      if (!wasRead || !result.use_empty()) {
        stored.push_back(result);
        yielded.push_back(computed);
      }
    }
    yield->erase();
  }

  ImplicitLocOpBuilder builder(first.getLoc(), second);
  auto merged = fused::RowsOp::create(builder, ValueRange(stored).getTypes());
  Block *body = builder.createBlock(&merged.getWork());
  for (fused::RowsOp rows : {first, second})
    body->getOperations().splice(body->end(), rows.getWork().front().getOperations());
  fused::YieldOp::create(builder, yielded);
  for (auto [before, after] : llvm::zip(stored, merged.getResults()))
    before.replaceAllUsesWith(after);
  second.erase();
  first.erase();
}

struct MergeRows : impl::MergeRowsBase<MergeRows> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      for (const fused::RowsOp rows : llvm::to_vector(function.getOps<fused::RowsOp>()))
        if (auto earlier = dyn_cast_or_null<fused::RowsOp>(rows->getPrevNode());
            earlier && canMerge(earlier, rows))
          merge(earlier, rows);
  }
};

} // namespace
} // namespace ingot::passes
