#pragma once

#include "kernels/common/kernel_emitter.h"
#include "kernels/cpu/layout.h"
#include "kernels/cpu/target.h"

namespace ingot::kernels::cpu {

struct Options {
  Target target;
  /// Activations stay f32 where the weights are integers.
  bool exact = false;
  int64_t pageTokens = 0;
};

/// Adds the kernel's function to `code`, and gives the grid to run it over.
plan::GridAttr generateKernel(plan::KernelOp kernel, mlir::ModuleOp code, const Options &options);

/// The function that runs one task of a kernel. See abi::CpuKernel.
class Task : public KernelEmitter {
public:
  Task(plan::KernelOp kernel, mlir::ModuleOp code, const Options &options);

  const Options &options;
  const Target &target;
  const Val firstRow, rowCount, column, scratchIsWarm;

  KvLayout kvLayout(llm::KvType type) const override {
    return cpu::kvLayout(type, options.pageTokens);
  }

  /// Reserves whole cache lines of the thread's scratch memory.
  Ptr scratch(mlir::Type element, int64_t count);
  int64_t scratchBytes() const { return scratchBytes_; }

private:
  Val roundToF16Bits(Val values) override;

  int64_t scratchBytes_ = 0;
};

/// How a kernel divides its work.
struct Tiling {
  int64_t blockRows;
  int64_t columns;
};

Tiling emitMatmul(Task &e, fused::MatmulOp op);
Tiling emitRows(Task &e, fused::RowsOp op);
Tiling emitAttention(Task &e, fused::AttentionOp op);
Tiling emitMergeAttention(Task &e, fused::MergeAttentionOp op);

} // namespace ingot::kernels::cpu
