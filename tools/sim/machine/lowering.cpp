#include "tools/sim/machine/address.h"
#include "tools/sim/machine/kernel_ir.h"
#include "tools/sim/machine/lane.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <cstddef>

namespace ingot::sim {
namespace {

using llvm::Value;

class Lowering {
public:
  Lowering(const KernelIr &kernel, bool countOnly)
      : kernel_(kernel), countOnly_(countOnly), module_("kernel", kernel.function->getContext()),
        builder_(module_.getContext()) {}

  std::string run() {
    llvm::ValueToValueMapTy clones;
    cloneKernel(clones);
    for (uint32_t site = 0; site < kernel_.sites.size(); ++site) {
      auto *instruction = llvm::cast<llvm::Instruction>(clones[kernel_.sites[site]]);
      builder_.SetInsertPoint(instruction);
      replace(*instruction, lowerSite(*instruction, site));
    }
    for (llvm::Instruction &instruction : llvm::make_early_inc_range(instructions(*entry_))) {
      // What is promised of the GPU's memory does not hold for the Lane beside it.
      instruction.dropUnknownNonDebugMetadata();
      builder_.SetInsertPoint(&instruction);
      if (llvm::isa<llvm::FPTruncInst>(instruction) &&
          instruction.getType()->getScalarType()->isBFloatTy() &&
          instruction.getOperand(0)->getType()->getScalarType()->isFloatTy())
        replace(instruction, roundToBf16(instruction.getOperand(0)));
    }
    for (llvm::Function &function : llvm::make_early_inc_range(module_))
      if (function.isDeclaration() && function.use_empty())
        function.eraseFromParent();

    std::string bitcode;
    llvm::raw_string_ostream stream(bitcode);
    llvm::WriteBitcodeToFile(module_, stream);
    return bitcode;
  }

private:
  /// Parameters become loads from an array, and variables their simulated addresses.
  void cloneKernel(llvm::ValueToValueMapTy &clones) {
    llvm::Type *pointer = builder_.getPtrTy();
    entry_ = llvm::Function::Create(
        llvm::FunctionType::get(builder_.getVoidTy(), {pointer, pointer}, false),
        llvm::Function::ExternalLinkage, hook::kEntry, module_);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(module_.getContext(), "", entry_));
    for (const llvm::Argument &argument : kernel_.function->args())
      clones[&argument] = builder_.CreateLoad(
          argument.getType(),
          builder_.CreateConstGEP1_32(pointer, entry_->getArg(1), argument.getArgNo()));
    const auto place = [&](const std::vector<llvm::GlobalVariable *> &variables, Space space) {
      for (size_t slot = 0; slot < variables.size(); ++slot)
        clones[variables[slot]] = llvm::ConstantExpr::getIntToPtr(
            builder_.getInt64(slotAddress(space, slot)), variables[slot]->getType());
    };
    place(kernel_.shared, Space::Shared);
    place(kernel_.constants, Space::Constant);
    // In order of use, so that the bitcode's hash does not depend on the module's other kernels.
    for (const llvm::Instruction &instruction : llvm::instructions(*kernel_.function))
      if (const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction))
        clones[call->getCalledFunction()] =
            module_
                .getOrInsertFunction(call->getCalledFunction()->getName(), call->getFunctionType())
                .getCallee();

    llvm::SmallVector<llvm::ReturnInst *> returns;
    llvm::CloneFunctionBodyInto(*entry_, *kernel_.function, clones, llvm::RF_None, returns);
    builder_.CreateBr(llvm::cast<llvm::BasicBlock>(clones[&kernel_.function->getEntryBlock()]));
    entry_->setDoesNotThrow();
  }

  static void replace(llvm::Instruction &instruction, Value *result) {
    if (!instruction.getType()->isVoidTy())
      instruction.replaceAllUsesWith(result);
    instruction.eraseFromParent();
  }

  Value *lowerSite(llvm::Instruction &instruction, uint32_t site) {
    switch (kernel_.layout.sites[site].kind) {
    case SiteKind::ThreadIndex:
      return read(builder_.getInt32Ty(), offsetof(Lane, thread));
    case SiteKind::BlockX:
      return read(builder_.getInt32Ty(), offsetof(Lane, blockX));
    case SiteKind::BlockY:
      return read(builder_.getInt32Ty(), offsetof(Lane, blockY));
    case SiteKind::Exp2:
      return callPure(hook::kExp2, instruction.getOperand(0));
    case SiteKind::Log2:
      return callPure(hook::kLog2, instruction.getOperand(0));
    case SiteKind::NvidiaSelectBytes:
      return selectBytes(instruction, hook::kNvidiaSelectBytes);
    case SiteKind::AmdSelectBytes:
      return selectBytes(instruction, hook::kAmdSelectBytes);
    case SiteKind::LoadGlobal:
      return load(instruction, hook::kLoadGlobal, site);
    case SiteKind::LoadShared:
      return load(instruction, hook::kLoadShared, site);
    case SiteKind::StoreGlobal:
      return store(instruction, hook::kStoreGlobal, site);
    case SiteKind::StoreShared:
      return store(instruction, hook::kStoreShared, site);
    case SiteKind::Fence:
      fence(llvm::cast<llvm::FenceInst>(instruction));
      return nullptr;
    case SiteKind::Barrier:
      arrive(site);
      return nullptr;
    case SiteKind::ShuffleXor:
      return shuffle(instruction.getOperand(1), instruction.getOperand(2), site);
    case SiteKind::Permute:
      return shuffle(instruction.getOperand(1), instruction.getOperand(0), site);
    case SiteKind::MatrixF16:
    case SiteKind::MatrixBf16:
      return instruction.getType()->isStructTy() ? nvidiaMatrix(instruction, site)
                                                 : amdMatrix(instruction, site);
    }
    llvm_unreachable("every kind of site returns above");
  }

  Value *lane() const { return entry_->getArg(0); }

  Value *field(size_t offset) {
    return builder_.CreateConstGEP1_64(builder_.getInt8Ty(), lane(), offset);
  }

  Value *read(llvm::Type *type, size_t offset) {
    return builder_.CreateAlignedLoad(type, field(offset), llvm::Align(1));
  }

  void write(Value *value, size_t offset) {
    builder_.CreateAlignedStore(value, field(offset), llvm::Align(1));
  }

  llvm::CallInst *call(const char *name, llvm::Type *result, llvm::ArrayRef<Value *> arguments) {
    llvm::SmallVector<llvm::Type *> types;
    for (const Value *argument : arguments)
      types.push_back(argument->getType());
    auto *callee = llvm::cast<llvm::Function>(
        module_.getOrInsertFunction(name, llvm::FunctionType::get(result, types, false))
            .getCallee());
    callee->addFnAttr(llvm::Attribute::NonLazyBind); // Saves a jump through a stub.
    callee->setDoesNotThrow();
    return builder_.CreateCall(callee, arguments);
  }

  Value *callPure(const char *name, llvm::ArrayRef<Value *> arguments) {
    llvm::CallInst *result = call(name, arguments[0]->getType(), arguments);
    result->setDoesNotAccessMemory();
    result->addFnAttr(llvm::Attribute::WillReturn);
    return result;
  }

  Value *selectBytes(llvm::Instruction &call, const char *name) {
    return callPure(name, {call.getOperand(0), call.getOperand(1), call.getOperand(2)});
  }

  Value *hostPointer(llvm::Instruction &access, const char *checker, uint32_t site) {
    Value *address =
        builder_.CreatePtrToInt(llvm::getLoadStorePointerOperand(&access), builder_.getInt64Ty());
    return call(checker, builder_.getPtrTy(), {lane(), address, builder_.getInt32(site)});
  }

  Value *load(llvm::Instruction &access, const char *checker, uint32_t site) {
    return builder_.CreateAlignedLoad(access.getType(), hostPointer(access, checker, site),
                                      llvm::Align(1));
  }

  Value *store(llvm::Instruction &access, const char *checker, uint32_t site) {
    Value *value = access.getOperand(0);
    write(value, offsetof(Lane, stored));
    return builder_.CreateAlignedStore(value, hostPointer(access, checker, site), llvm::Align(1));
  }

  void fence(const llvm::FenceInst &fence) {
    const llvm::StringRef scope =
        module_.getContext().getSyncScopeName(fence.getSyncScopeID()).value_or("");
    // A "one-as" fence leaves out shared memory.
    if (scope == "singlethread" || scope == "wavefront" || scope.ends_with("one-as"))
      return;
    if (llvm::isReleaseOrStronger(fence.getOrdering()))
      write(builder_.getInt8(0), offsetof(Lane, unreleased));
    if (llvm::isAcquireOrStronger(fence.getOrdering()))
      call(hook::kAcquire, builder_.getVoidTy(), lane());
  }

  void arrive(uint32_t site) {
    static_assert(offsetof(Lane, context) == 0);
    llvm::Type *transfer = llvm::StructType::get(builder_.getPtrTy(), builder_.getPtrTy());
    Value *from = call(hook::kArrive, transfer, {lane(), builder_.getInt32(site)});
    Value *context = builder_.CreateExtractValue(from, 0);
    builder_.CreateStore(context, builder_.CreateExtractValue(from, 1));
  }

  Value *shuffle(Value *value, Value *source, uint32_t site) {
    if (countOnly_)
      return value;
    write(value, offsetof(Lane, shuffleValue));
    write(source, offsetof(Lane, shuffleSource));
    arrive(site);
    return read(value->getType(), offsetof(Lane, shuffleResult));
  }

  /// Writes the 16-bit floats in `registers` as f32, which the host's own instructions do best.
  void writeFragment(llvm::ArrayRef<Value *> registers, size_t offset, uint32_t site) {
    const bool isF16 = kernel_.layout.sites[site].kind == SiteKind::MatrixF16;
    const unsigned count =
        registers.size() * registers[0]->getType()->getPrimitiveSizeInBits() / 16;
    const auto vectorOf = [&](llvm::Type *type) { return llvm::FixedVectorType::get(type, count); };
    Value *packed = registers[0];
    if (registers.size() > 1) {
      packed = llvm::PoisonValue::get(
          llvm::FixedVectorType::get(builder_.getInt32Ty(), registers.size()));
      for (size_t i = 0; i < registers.size(); ++i)
        packed = builder_.CreateInsertElement(
            packed, builder_.CreateBitCast(registers[i], builder_.getInt32Ty()), i);
    }
    // Frozen, so that one undefined element cannot spoil the others.
    packed = builder_.CreateBitCast(builder_.CreateFreeze(packed),
                                    vectorOf(isF16 ? builder_.getHalfTy() : builder_.getInt16Ty()));
    write(isF16 ? builder_.CreateFPExt(packed, vectorOf(builder_.getFloatTy()))
                : builder_.CreateShl(builder_.CreateZExt(packed, vectorOf(builder_.getInt32Ty())),
                                     16),
          offset);
  }

  Value *multiply(llvm::ArrayRef<Value *> a, llvm::ArrayRef<Value *> b, Value *c, uint32_t site) {
    if (countOnly_) {
      constexpr size_t kCount = offsetof(Lane, skippedMatrixInstructions);
      write(builder_.CreateAdd(read(builder_.getInt64Ty(), kCount), builder_.getInt64(1)), kCount);
      return c;
    }
    writeFragment(a, offsetof(Lane, a), site);
    writeFragment(b, offsetof(Lane, b), site);
    write(c, offsetof(Lane, c));
    arrive(site);
    return read(c->getType(), offsetof(Lane, d));
  }

  Value *amdMatrix(llvm::Instruction &call, uint32_t site) {
    return multiply(call.getOperand(0), call.getOperand(1), call.getOperand(2), site);
  }

  /// Takes four registers of A, two of B and four of C, and gives a structure.
  Value *nvidiaMatrix(llvm::Instruction &call, uint32_t site) {
    const llvm::SmallVector<Value *> operands(call.operand_values());
    Value *c = llvm::PoisonValue::get(llvm::FixedVectorType::get(builder_.getFloatTy(), 4));
    for (unsigned i = 0; i < 4; ++i)
      c = builder_.CreateInsertElement(c, operands[6 + i], i);
    const llvm::ArrayRef registers(operands);
    Value *d = multiply(registers.slice(0, 4), registers.slice(4, 2), c, site);
    Value *result = llvm::PoisonValue::get(call.getType());
    for (unsigned i = 0; i < 4; ++i)
      result = builder_.CreateInsertValue(result, builder_.CreateExtractElement(d, i), i);
    return result;
  }

  /// To nearest even. Hosts differ here: some call a library, and some flush subnormals.
  Value *roundToBf16(Value *value) {
    llvm::Type *type = value->getType();
    llvm::Type *words = type->getWithNewType(builder_.getInt32Ty());
    Value *bits = builder_.CreateBitCast(value, words);
    Value *odd = builder_.CreateAnd(builder_.CreateLShr(bits, 16), 1);
    Value *rounded =
        builder_.CreateAdd(bits, builder_.CreateAdd(odd, llvm::ConstantInt::get(words, 0x7fff)));
    Value *isNan = builder_.CreateFCmpUNO(value, value);
    Value *upper = builder_.CreateLShr(
        builder_.CreateSelect(isNan, builder_.CreateOr(bits, 0x400000), rounded), 16);
    return builder_.CreateBitCast(
        builder_.CreateTrunc(upper, type->getWithNewType(builder_.getInt16Ty())),
        type->getWithNewType(builder_.getBFloatTy()));
  }

  const KernelIr &kernel_;
  bool countOnly_;
  llvm::Module module_;
  llvm::IRBuilder<> builder_;
  llvm::Function *entry_ = nullptr;
};

} // namespace

std::string lowerForHost(const KernelIr &kernel, bool countOnly) {
  return Lowering(kernel, countOnly).run();
}

} // namespace ingot::sim
