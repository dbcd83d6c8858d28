#include "kernels/gpu/block.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

using namespace mlir;

namespace ingot::kernels::gpu {
namespace {

// Both back ends number these address spaces alike.
constexpr unsigned kGlobalMemory = 1;
constexpr unsigned kSharedMemory = 3;

/// A pointer for each binding, then one to the step's counts.
SmallVector<Type> parametersOf(plan::KernelOp kernel) {
  return SmallVector<Type>(kernel.getBindings().size() + 1,
                           LLVM::LLVMPointerType::get(kernel.getContext(), kGlobalMemory));
}

} // namespace

Block::Block(const Destination &destination, StringRef name, int64_t warps, int64_t residentWarps)
    : KernelEmitter(destination.code, name,
                    [&](const Emitter &) { return parametersOf(destination.kernel); }),
      options(destination.options), architecture(options.target.architecture),
      warpLanes(architecture.warpLanes()), threads(warps * warpLanes) {
  declareKernel(destination.kernel, ceilDiv(residentWarps, warps));
  auto read = [&](StringRef nvidia, StringRef amd) {
    const std::string intrinsicName = architecture.isNvidia()
                                          ? "llvm.nvvm.read.ptx.sreg." + nvidia.str()
                                          : "llvm.amdgcn." + amd.str();
    return intrinsic(intrinsicName, i32, 0, {}).zeroExtend(i64);
  };
  thread = read("tid.x", "workitem.id.x");
  blockX = read("ctaid.x", "workgroup.id.x");
  blockY = read("ctaid.y", "workgroup.id.y");
  lane = thread % warpLanes;
  warp = thread / warpLanes;
}

void Block::declareKernel(plan::KernelOp kernel, int64_t residentBlocks) {
  auto op = cast<LLVM::LLVMFuncOp>(function());
  const std::string size = std::to_string(threads);
  op.setCConv(architecture.isNvidia() ? LLVM::CConv::PTX_Kernel : LLVM::CConv::AMDGPU_KERNEL);
  auto pair = [&](StringRef key, StringRef value) {
    return builder().getStrArrayAttr({key, value});
  };
  // Left to choose, ptxas spills a few registers to reach the next step of occupancy.
  op.setPassthroughAttr(
      architecture.isNvidia()
          ? builder().getArrayAttr(
                {pair("nvvm.reqntid", size), pair("nvvm.minctasm", std::to_string(residentBlocks))})
          : builder().getArrayAttr(pair("amdgpu-flat-work-group-size", size + "," + size)));
  // The memory planner never gives two bindings of one dispatch the same bytes.
  for (unsigned number = 0; number < op.getNumArguments(); ++number)
    op.setArgAttr(number, LLVM::LLVMDialect::getNoAliasAttrName(), builder().getUnitAttr());
  // Reads of these may take the path for constant data.
  const SmallVector<Value> updated =
      llvm::map_to_vector(kernel.getFusedOp()->getResults(), fused::updatedValue);
  for (const BlockArgument argument : kernel.getDefinition().getArguments())
    if (!llvm::is_contained(updated, argument))
      op.setArgAttr(argument.getArgNumber(), LLVM::LLVMDialect::getReadonlyAttrName(),
                    builder().getUnitAttr());
  bind(kernel, [&](unsigned number) { return parameter(number); });
  counts_ = Ptr(parameter(op.getNumArguments() - 1), i32);
}

Val Block::count(llm::Domain domain) {
  return (counts_ + static_cast<int64_t>(domain)).load().zeroExtend(i64);
}

Ptr Block::shared(Type element, int64_t count) {
  const std::string name =
      SymbolTable::getSymbolName(function()).str() + "_shared" + std::to_string(sharedArrays_++);
  ImplicitLocOpBuilder outside(function()->getLoc(), function());
  auto array = LLVM::GlobalOp::create(outside, LLVM::LLVMArrayType::get(element, count),
                                      /*isConstant=*/false, LLVM::Linkage::Internal, name,
                                      Attribute(), kLoadBytes, kSharedMemory);
  return {Val(builder(), LLVM::AddressOfOp::create(builder(), array)), element};
}

void Block::barrier() {
  if (architecture.isNvidia()) {
    LLVM::CallIntrinsicOp::create(builder(),
                                  builder().getStringAttr("llvm.nvvm.barrier.cta.sync.aligned.all"),
                                  constant(i32, 0).value());
    return;
  }
  // s_barrier alone does not wait for the wave's own memory operations.
  LLVM::FenceOp::create(builder(), LLVM::AtomicOrdering::release, "workgroup");
  LLVM::CallIntrinsicOp::create(builder(), builder().getStringAttr("llvm.amdgcn.s.barrier"),
                                ValueRange{});
  LLVM::FenceOp::create(builder(), LLVM::AtomicOrdering::acquire, "workgroup");
}

Val Block::exchange(Val value, int64_t distance) {
  const Val bits = value.bitcast(i32);
  const Val other =
      architecture.isNvidia()
          ? intrinsic("llvm.nvvm.shfl.sync.bfly.i32", i32, 0,
                      {constant(i32, -1), bits, constant(i32, distance), constant(i32, 31)})
          : intrinsic("llvm.amdgcn.ds.bpermute", i32, 0, {((lane ^ distance) * 4).to(i32), bits});
  return other.bitcast(value.element());
}

Val Block::reduceLanes(Val value, int64_t lanes, Val (*combine)(Operand, Operand)) {
  for (int64_t distance = lanes / 2; distance > 0; distance /= 2)
    value = combine(value, exchange(value, distance));
  return value;
}

Val Block::lookUpBytes(Val low, Val high, Val indices) {
  if (!architecture.isNvidia())
    return selectBytes(low, high, indices);
  const Val paired = indices | indices >> 4;
  return selectBytes(low, high, permuteBytes(paired, paired, {0, 2, 0, 0}));
}

Val Block::permuteBytes(Val low, Val high, const std::array<int, 4> &indices) {
  int selector = 0;
  for (const int index : llvm::reverse(indices))
    selector = selector << (architecture.isNvidia() ? 4 : 8) | index;
  return selectBytes(low, high, constant(i32, selector));
}

/// NVIDIA's selector has a nibble for each byte, and AMD's a byte.
Val Block::selectBytes(Val low, Val high, Val selector) {
  return architecture.isNvidia() ? intrinsic("llvm.nvvm.prmt", i32, 0, {low, high, selector})
                                 : intrinsic("llvm.amdgcn.perm", i32, 0, {high, low, selector});
}

Val Block::exp2(Val x) { return eachLane("llvm.nvvm.ex2.approx.ftz", "llvm.amdgcn.exp2", x); }

Val Block::log2(Val x) { return eachLane("llvm.nvvm.lg2.approx.ftz.f", "llvm.amdgcn.log", x); }

Val Block::eachLane(StringRef nvidiaIntrinsic, StringRef amdIntrinsic, Val x) {
  if (x.lanes() == 0)
    return intrinsic(architecture.isNvidia() ? nvidiaIntrinsic : amdIntrinsic, f32, 0, {x});
  return vectorOf(llvm::map_to_vector(llvm::seq(x.lanes()), [&](int64_t i) {
    return eachLane(nvidiaIntrinsic, amdIntrinsic, x[i]);
  }));
}

Val Block::structIntrinsic(StringRef name, int64_t floats, const Vals &arguments) {
  const Type type =
      LLVM::LLVMStructType::getLiteral(f32.getContext(), SmallVector<Type>(floats, f32));
  const Val result = intrinsic(name, type, 0, arguments);
  return vectorOf(llvm::map_to_vector(llvm::seq(floats), [&](int64_t i) {
    return Val(builder(), LLVM::ExtractValueOp::create(builder(), result.value(), i));
  }));
}

} // namespace ingot::kernels::gpu
