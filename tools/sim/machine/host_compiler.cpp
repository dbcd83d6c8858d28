#include "tools/sim/machine/host_compiler.h"

#include "runtime/support/error.h"
#include "tools/sim/machine/object_cache.h"

// LLVM's C interface has all that this needs, and builds in a tenth of the time.
#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <bit>
#include <mutex>

namespace ingot::sim {
namespace {

/// The IR arrives optimised. This removes what lowering leaves dead, which when only counting is
/// most of the arithmetic.
constexpr const char *kPipeline = "function(instsimplify,adce)";
constexpr LLVMCodeGenOptLevel kLevel = LLVMCodeGenLevelLess;

template <typename Handle, auto Dispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>,
                              decltype([](Handle handle) { Dispose(handle); })>;

std::string takeMessage(char *message) {
  const Owned<char *, LLVMDisposeMessage> owner(message);
  return message;
}

void check(LLVMErrorRef error) {
  if (error == nullptr)
    return;
  const Owned<char *, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
  fail(ErrorKind::Machine, "the simulator cannot build a kernel for this host: {}", message.get());
}

void check(LLVMBool failed, char *const *message) {
  if (failed != 0)
    check(LLVMCreateStringError(takeMessage(*message).c_str()));
}

LLVMMemoryBufferRef copyToBuffer(const std::string &bytes) {
  return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "kernel");
}

} // namespace

struct HostCompiler::Llvm {
  ~Llvm() {
    if (jit != nullptr)
      LLVMConsumeError(LLVMOrcDisposeLLJIT(jit));
    LLVMDisposeTargetMachine(machine);
  }

  LLVMOrcLLJITRef jit = nullptr;
  LLVMTargetMachineRef machine = nullptr;
};

HostCompiler::HostCompiler(const std::vector<HostSymbol> &symbols)
    : llvm_(std::make_unique<Llvm>()) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
  });
  check(LLVMOrcCreateLLJIT(&llvm_->jit, nullptr));

  const char *triple = LLVMOrcLLJITGetTripleString(llvm_->jit);
  const std::string processor = takeMessage(LLVMGetHostCPUName());
  const std::string features = takeMessage(LLVMGetHostCPUFeatures());
  LLVMTargetRef target = nullptr;
  char *message = nullptr;
  check(LLVMGetTargetFromTriple(triple, &target, &message), &message);
  llvm_->machine = LLVMCreateTargetMachine(target, triple, processor.c_str(), features.c_str(),
                                           kLevel, LLVMRelocPIC, LLVMCodeModelSmall);
  LLVMSetTargetMachineGlobalISel(llvm_->machine, 0); // It cannot tell bfloat from half.
  settings_ = fmt::format("{} {} {} {} {} {}", LLVM_VERSION_STRING, triple, processor, features,
                          kPipeline, static_cast<int>(kLevel));

  std::vector<LLVMOrcCSymbolMapPair> definitions;
  definitions.reserve(symbols.size());
  for (const HostSymbol &symbol : symbols)
    definitions.push_back(
        {LLVMOrcLLJITMangleAndIntern(llvm_->jit, symbol.name),
         {symbol.address,
          {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0}}});
  check(LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(llvm_->jit),
                              LLVMOrcAbsoluteSymbols(definitions.data(), definitions.size())));
}

HostCompiler::~HostCompiler() = default;

HostKernel::Entry *HostCompiler::load(const std::string &bitcode) {
  // Lowering is already in the bitcode, so a change to the machine makes no object stale.
  const std::string name = objectName(settings_, bitcode);
  HostKernel::Entry *&entry = loaded_[name];
  if (entry != nullptr)
    return entry;
  const std::string entryName = "kernel_" + name;
  std::optional<std::string> object = readCachedObject(name);
  if (!object) {
    object = compile(bitcode, entryName);
    writeCachedObject(name, *object);
  }
  check(LLVMOrcLLJITAddObjectFile(llvm_->jit, LLVMOrcLLJITGetMainJITDylib(llvm_->jit),
                                  copyToBuffer(*object)));
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(llvm_->jit, &address, entryName.c_str()));
  entry = std::bit_cast<HostKernel::Entry *>(address);
  return entry;
}

std::string HostCompiler::compile(const std::string &bitcode, const std::string &entryName) const {
  using Buffer = Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer>;
  const Owned<LLVMContextRef, LLVMContextDispose> context(LLVMContextCreate());
  LLVMModuleRef module = nullptr; // The context owns it.
  if (LLVMParseBitcodeInContext2(context.get(), Buffer(copyToBuffer(bitcode)).get(), &module) != 0)
    check(LLVMCreateStringError("its bitcode does not parse"));
  LLVMSetTarget(module, LLVMOrcLLJITGetTripleString(llvm_->jit));
  LLVMSetDataLayout(module, LLVMOrcLLJITGetDataLayoutStr(llvm_->jit));
  LLVMSetValueName2(LLVMGetNamedFunction(module, hook::kEntry), entryName.data(), entryName.size());

  const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(
      LLVMCreatePassBuilderOptions());
  check(LLVMRunPasses(module, kPipeline, llvm_->machine, options.get()));
  LLVMMemoryBufferRef output = nullptr;
  char *message = nullptr;
  check(LLVMTargetMachineEmitToMemoryBuffer(llvm_->machine, module, LLVMObjectFile, &message,
                                            &output),
        &message);
  const Buffer owner(output);
  return {LLVMGetBufferStart(output), LLVMGetBufferSize(output)};
}

} // namespace ingot::sim
