#include "tools/sim/machine/kernel_ir.h"

#include "runtime/support/arithmetic.h"
#include "runtime/support/text_format.h"
#include "tools/sim/machine/fault.h"
#include "tools/sim/machine/lane.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

namespace ingot::sim {
namespace {

// The same for both vendors.
constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;
constexpr unsigned kConstantSpace = 4;

std::optional<SiteKind> nvidiaIntrinsic(llvm::Intrinsic::ID id) {
  switch (id) {
  case llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x:
    return SiteKind::ThreadIndex;
  case llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x:
    return SiteKind::BlockX;
  case llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_y:
    return SiteKind::BlockY;
  case llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all:
    return SiteKind::Barrier;
  case llvm::Intrinsic::nvvm_shfl_sync_bfly_i32:
    return SiteKind::ShuffleXor;
  case llvm::Intrinsic::nvvm_mma_m16n8k16_row_col_f32_f32:
    return SiteKind::MatrixF16;
  case llvm::Intrinsic::nvvm_mma_m16n8k16_row_col_bf16:
    return SiteKind::MatrixBf16;
  case llvm::Intrinsic::nvvm_prmt:
    return SiteKind::NvidiaSelectBytes;
  case llvm::Intrinsic::nvvm_ex2_approx_ftz:
    return SiteKind::Exp2;
  case llvm::Intrinsic::nvvm_lg2_approx_ftz_f:
    return SiteKind::Log2;
  default:
    return std::nullopt;
  }
}

std::optional<SiteKind> amdIntrinsic(llvm::Intrinsic::ID id, uint32_t waveSize) {
  const auto inWave = [&](uint32_t size, SiteKind kind) {
    return waveSize == size ? std::optional(kind) : std::nullopt;
  };
  switch (id) {
  case llvm::Intrinsic::amdgcn_workitem_id_x:
    return SiteKind::ThreadIndex;
  case llvm::Intrinsic::amdgcn_workgroup_id_x:
    return SiteKind::BlockX;
  case llvm::Intrinsic::amdgcn_workgroup_id_y:
    return SiteKind::BlockY;
  case llvm::Intrinsic::amdgcn_s_barrier:
    return SiteKind::Barrier;
  case llvm::Intrinsic::amdgcn_ds_bpermute:
    return SiteKind::Permute;
  case llvm::Intrinsic::amdgcn_mfma_f32_16x16x16f16:
    return inWave(64, SiteKind::MatrixF16);
  case llvm::Intrinsic::amdgcn_mfma_f32_16x16x16bf16_1k:
    return inWave(64, SiteKind::MatrixBf16);
  case llvm::Intrinsic::amdgcn_wmma_f32_16x16x16_f16:
    return inWave(32, SiteKind::MatrixF16);
  case llvm::Intrinsic::amdgcn_wmma_f32_16x16x16_bf16:
    return inWave(32, SiteKind::MatrixBf16);
  case llvm::Intrinsic::amdgcn_perm:
    return SiteKind::AmdSelectBytes;
  case llvm::Intrinsic::amdgcn_exp2:
    return SiteKind::Exp2;
  case llvm::Intrinsic::amdgcn_log:
    return SiteKind::Log2;
  default:
    return std::nullopt;
  }
}

class KernelReader {
public:
  KernelReader(llvm::Function &function, const GpuModel &gpu)
      : gpu_(gpu), dataLayout_(function.getDataLayout()) {
    kernel_.function = &function;
  }

  KernelIr read() {
    readSignature();
    for (llvm::Instruction &instruction : llvm::instructions(*kernel_.function)) {
      if (const std::optional<Site> site = classify(instruction)) {
        kernel_.layout.sites.push_back(*site);
        kernel_.sites.push_back(&instruction);
      }
      for (llvm::Value *operand : instruction.operand_values())
        findVariables(operand, instruction);
    }
    return std::move(kernel_);
  }

private:
  [[noreturn]] void reject(std::string_view problem) const {
    raiseFault(FaultKind::InvalidImage, "kernel '{}': {}",
               printable(kernel_.function->getName().str()), problem);
  }

  [[noreturn]] void reject(const llvm::Instruction &instruction, std::string_view what) const {
    reject(fmt::format("the simulated {} does not implement {}, in `{}`", gpu_.architecture, what,
                       quoteInstruction(instruction)));
  }

  void readSignature() {
    const llvm::Function &function = *kernel_.function;
    for (const llvm::Argument &argument : function.args())
      if (argument.getType() != llvm::PointerType::get(function.getContext(), kGlobalSpace))
        reject(fmt::format("parameter {} is not a `ptr addrspace(1)`", argument.getArgNo()));

    const bool isAmd = gpu_.vendor == Vendor::Amd;
    const char *attribute = isAmd ? "amdgpu-flat-work-group-size" : "nvvm.reqntid";
    const llvm::StringRef value = function.getFnAttribute(attribute).getValueAsString();
    const auto [first, rest] = value.split(',');
    if (first.getAsInteger(10, kernel_.blockThreads) || kernel_.blockThreads == 0 ||
        !(isAmd ? rest == first : rest.empty() || rest == "1" || rest == "1,1"))
      reject(fmt::format(R"("{}" is "{}", which is not one block size in one dimension)", attribute,
                         printable(value.str())));
  }

  std::optional<Site> classify(const llvm::Instruction &instruction) const {
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction))
      return classifyAccess(instruction);
    if (const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction))
      return classifyCall(*call);
    if (llvm::isa<llvm::FenceInst>(instruction)) {
      if (instruction.hasMetadata(llvm::LLVMContext::MD_mmra))
        reject(instruction, "fences for a part of memory");
      return Site{SiteKind::Fence};
    }
    if (llvm::isa<llvm::AllocaInst, llvm::AddrSpaceCastInst>(instruction) ||
        instruction.mayReadOrWriteMemory())
      reject(instruction, instruction.getOpcodeName());
    if (llvm::isa<llvm::PtrToIntInst>(instruction) &&
        instruction.getType()->getScalarSizeInBits() < 64)
      reject(instruction, "pointers as narrow integers");
    return std::nullopt;
  }

  Site classifyAccess(const llvm::Instruction &instruction) const {
    const bool loads = llvm::isa<llvm::LoadInst>(instruction);
    const unsigned space = llvm::getLoadStoreAddressSpace(&instruction);
    llvm::Type *type = llvm::getLoadStoreType(&instruction);
    const uint64_t bytes = dataLayout_.getTypeStoreSize(type);
    if (instruction.isAtomic())
      reject(instruction, "atomics");
    if (space != kGlobalSpace && space != kSharedSpace && (space != kConstantSpace || !loads))
      reject(instruction, fmt::format("this access to address space {}", space));
    if (bytes > kMaxAccessBytes || !(type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy()))
      reject(instruction, "accesses to anything but 16 bytes or fewer of numbers");
    const SiteKind shared = loads ? SiteKind::LoadShared : SiteKind::StoreShared;
    const SiteKind global = loads ? SiteKind::LoadGlobal : SiteKind::StoreGlobal;
    const uint64_t alignment = llvm::getLoadStoreAlignment(&instruction).value();
    return {space == kSharedSpace ? shared : global, static_cast<uint8_t>(bytes),
            static_cast<uint16_t>(std::min<uint64_t>(alignment, 256))};
  }

  std::optional<Site> classifyCall(const llvm::CallInst &call) const {
    const llvm::Function *callee = call.getCalledFunction();
    if (callee == nullptr)
      reject(call, "inline assembly or indirect calls");
    const llvm::Intrinsic::ID id = callee->getIntrinsicID();
    if (id != llvm::Intrinsic::not_intrinsic && !callee->isTargetIntrinsic() &&
        (callee->doesNotAccessMemory() || id == llvm::Intrinsic::assume ||
         id == llvm::Intrinsic::experimental_noalias_scope_decl))
      return std::nullopt;
    const std::optional<SiteKind> kind =
        gpu_.vendor == Vendor::Amd ? amdIntrinsic(id, gpu_.waveSize) : nvidiaIntrinsic(id);
    if (!kind)
      reject(call, printable(callee->getName().str()));
    if (!isPlainForm(call, *kind))
      reject(call, "this form of " + printable(callee->getName().str()));
    return Site{*kind};
  }

  bool isPlainForm(const llvm::CallInst &call, SiteKind kind) const {
    const auto is = [&](unsigned operand, int64_t value) {
      const auto *constant = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(operand));
      return constant != nullptr && constant->getSExtValue() == value;
    };
    const auto bitsOf = [](const llvm::Value *value) {
      return value->getType()->getPrimitiveSizeInBits();
    };
    switch (kind) {
    case SiteKind::Exp2:
    case SiteKind::Log2:
      return call.getType()->isFloatTy();
    case SiteKind::Barrier:
      return gpu_.vendor == Vendor::Amd || is(0, 0);
    case SiteKind::ShuffleXor: // Every lane takes part, in one segment.
      return is(0, -1) && is(3, 31);
    case SiteKind::MatrixF16:
    case SiteKind::MatrixBf16:
      if (gpu_.vendor == Vendor::Nvidia)
        return true;
      return gpu_.waveSize == 64 ? is(3, 0) && is(4, 0) && is(5, 0) // cbsz, abid, blgp
                                 : bitsOf(&call) == 256 && bitsOf(call.getArgOperand(0)) == 256;
    default:
      return true;
    }
  }

  void findVariables(llvm::Value *value, const llvm::Instruction &user) {
    if (auto *variable = llvm::dyn_cast<llvm::GlobalVariable>(value)) {
      if (llvm::is_contained(kernel_.shared, variable) ||
          llvm::is_contained(kernel_.constants, variable))
        return;
      if (!variable->hasInitializer())
        reject(user, "external variables");
      if (variable->getAddressSpace() == kSharedSpace)
        addShared(*variable, user);
      else
        addConstant(*variable, user);
    } else if (llvm::isa<llvm::ConstantExpr, llvm::ConstantAggregate>(value)) {
      for (llvm::Value *operand : llvm::cast<llvm::Constant>(value)->operand_values())
        findVariables(operand, user);
    }
  }

  void addShared(llvm::GlobalVariable &variable, const llvm::Instruction &user) {
    if (!llvm::isa<llvm::UndefValue>(variable.getInitializer()))
      reject(user, "initialised shared memory");
    KernelLayout &layout = kernel_.layout;
    const auto alignment = static_cast<uint32_t>(
        dataLayout_.getValueOrABITypeAlignment(variable.getAlign(), variable.getValueType())
            .value());
    const int64_t offset = roundUp(layout.sharedBytes, alignment);
    const uint64_t bytes = dataLayout_.getTypeAllocSize(variable.getValueType());
    if (offset + bytes > UINT32_MAX)
      reject(user, "4 GiB of shared memory");
    layout.shared.push_back({variable.getName().str(), static_cast<uint32_t>(offset),
                             static_cast<uint32_t>(bytes), alignment});
    layout.sharedBytes = offset + bytes;
    kernel_.shared.push_back(&variable);
  }

  void addConstant(llvm::GlobalVariable &variable, const llvm::Instruction &user) {
    if (!variable.isConstant())
      reject(user, "global variables that are not constant");
    std::vector<uint8_t> table(dataLayout_.getTypeAllocSize(variable.getValueType()));
    llvm::Type *byteType = llvm::Type::getInt8Ty(variable.getContext());
    for (size_t offset = 0; offset < table.size(); ++offset) {
      const auto *byte = llvm::dyn_cast_or_null<llvm::ConstantInt>(llvm::ConstantFoldLoadFromConst(
          variable.getInitializer(), byteType, llvm::APInt(64, offset), dataLayout_));
      if (byte == nullptr)
        reject(user, "constants that are not numbers");
      table[offset] = byte->getZExtValue();
    }
    kernel_.layout.constants.push_back(std::move(table));
    kernel_.constants.push_back(&variable);
  }

  const GpuModel &gpu_;
  const llvm::DataLayout &dataLayout_;
  KernelIr kernel_;
};

} // namespace

KernelIr readKernel(llvm::Function &function, const GpuModel &gpu) {
  return KernelReader(function, gpu).read();
}

std::string quoteInstruction(const llvm::Instruction &instruction) {
  std::string text;
  llvm::raw_string_ostream(text) << instruction;
  return printable(llvm::StringRef(text).trim().str());
}

} // namespace ingot::sim
