#pragma once

#include "kernels/common/kernel_emitter.h"
#include "kernels/gpu/layout.h"

#include <array>

namespace ingot::kernels::gpu {

struct Options {
  Target target;
  llm::LimitsAttr limits;
  /// See operandType.
  bool wideRange = false;
};

/// What a function is generated into.
struct Destination {
  plan::KernelOp kernel;
  mlir::ModuleOp code;
  const Options &options;
};

/// A GPU function, written for one thread of one block. With MatrixUnit, it is all that knows one
/// vendor from the other.
class Block : public KernelEmitter {
public:
  /// The assembler leaves registers for `residentWarps` on a multiprocessor, or for one block.
  Block(const Destination &destination, llvm::StringRef name, int64_t warps,
        int64_t residentWarps = 1);

  const Options &options;
  const Architecture &architecture;
  const int64_t warpLanes;
  const int64_t threads;
  Val thread, lane, warp, blockX, blockY;

  /// How many rows of a domain this step has.
  Val count(llm::Domain domain);

  Ptr shared(mlir::Type element, int64_t count);
  /// Waits for the whole block, and makes its writes visible to it.
  void barrier();

  /// A 32-bit scalar of the lane whose number differs in the bits of `distance`.
  Val exchange(Val value, int64_t distance);
  /// Combines aligned runs of `lanes` lanes, in a fixed tree. Each gets the result.
  Val reduceLanes(Val value, int64_t lanes, Val (*combine)(Operand, Operand));

  /// For each byte of `indices`, which is below 8, that byte of the i32 `low` and then `high`.
  Val lookUpBytes(Val low, Val high, Val indices);
  /// The same for indices that are known.
  Val permuteBytes(Val low, Val high, const std::array<int, 4> &indices);

  /// The hardware's approximations. exp2(0) is exactly 1.
  Val exp2(Val x);
  Val log2(Val x);

  /// Calls an intrinsic that returns a structure of floats, and gives them as a vector.
  Val structIntrinsic(llvm::StringRef name, int64_t floats, const Vals &arguments);

  KvLayout kvLayout(llm::KvType type) const override {
    return gpu::kvLayout(type, options.limits.getPageTokens());
  }

private:
  void declareKernel(plan::KernelOp kernel, int64_t residentBlocks);
  Val selectBytes(Val low, Val high, Val selector);
  Val eachLane(llvm::StringRef nvidiaIntrinsic, llvm::StringRef amdIntrinsic, Val x);

  Ptr counts_;
  int sharedArrays_ = 0;
};

} // namespace ingot::kernels::gpu
