#include "compiler/codegen/kernel_module.h"

#include "compiler/codegen/link.h"
#include "runtime/support/error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>

#include <mutex>

namespace ingot {
namespace {

/// The generators have already tiled, unrolled and vectorised. LLVM's loop passes would undo their
/// register budgets, and its idiom recognition would call memset.
constexpr llvm::StringLiteral kPipeline =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "simplifycfg,adce)";

/// The newest that every ROCm 6 loads.
constexpr uint32_t kCodeObjectVersion = 500;

struct Processor {
  explicit Processor(const kernels::Target &target) {
    if (const kernels::cpu::Target *cpu = target.cpu()) {
      triple = llvm::Triple(cpu->architecture + "-unknown-linux-gnu");
      name = triple.isX86() ? "x86-64" : "generic";
      features = "+" + llvm::join(cpu->features, ",+");
      return;
    }
    const kernels::gpu::Architecture &gpu = target.gpu()->architecture;
    triple = llvm::Triple(gpu.isNvidia() ? "nvptx64-nvidia-cuda" : "amdgcn-amd-amdhsa");
    name = gpu.name;
    if (gpu.isNvidia())
      features = "+ptx" + std::to_string(gpu.ptxVersion);
  }

  llvm::Triple triple;
  std::string name;
  std::string features;
};

void describeFunction(llvm::Function &function, const kernels::Target &target) {
  function.addFnAttr("no-builtins");
  function.setDoesNotThrow();
  if (const kernels::cpu::Target *cpu = target.cpu()) {
    const std::string vectorBits = std::to_string(32 * cpu->lanes);
    function.addFnAttr("tune-cpu", cpu->tuning);
    function.addFnAttr("prefer-vector-width", vectorBits);
    function.addFnAttr("min-legal-vector-width", vectorBits);
    return;
  }
  function.addFnAttr("target-cpu", target.gpu()->architecture.name);
  function.setConvergent();
}

std::unique_ptr<llvm::TargetMachine> createMachine(const kernels::Target &target) {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
  });
  const Processor processor(target);
  std::string problem;
  const llvm::Target *backEnd = llvm::TargetRegistry::lookupTarget(processor.triple, problem);
  if (!backEnd)
    fail(ErrorKind::Machine, "this LLVM cannot compile for {}: {}", target.name(), problem);
  llvm::TargetOptions options;
  // Contraction could round a sum differently in one tile than in another.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(backEnd->createTargetMachine(
      processor.triple, processor.name, processor.features, options, llvm::Reloc::PIC_,
      std::nullopt, llvm::CodeGenOptLevel::Aggressive));
}

} // namespace

KernelModule::KernelModule(mlir::ModuleOp code, const kernels::Target &target)
    : context_(std::make_unique<llvm::LLVMContext>()), machine_(createMachine(target)) {
  mlir::registerBuiltinDialectTranslation(*code.getContext());
  mlir::registerLLVMDialectTranslation(*code.getContext());
  module_ = mlir::translateModuleToLLVMIR(code, *context_, "kernels");
  if (!module_)
    fail(ErrorKind::Machine, "the kernels for {} cannot be translated to LLVM IR", target.name());
  module_->setTargetTriple(machine_->getTargetTriple());
  module_->setDataLayout(machine_->createDataLayout());
  if (machine_->getTargetTriple().isAMDGCN())
    module_->addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", kCodeObjectVersion);
  for (llvm::Function &function : *module_)
    if (!function.isDeclaration())
      describeFunction(function, target);
  optimise();
}

KernelModule::~KernelModule() = default;

void KernelModule::optimise() {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine_.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kPipeline));
  // Finds that no kernel needs the hidden arguments, which the driver would set up at each launch.
  if (machine_->getTargetTriple().isAMDGCN())
    llvm::cantFail(builder.parsePassPipeline(passes, "amdgpu-attributor"));
  passes.run(*module_, modules);
}

std::string KernelModule::llvmIr() const {
  std::string text;
  llvm::raw_string_ostream(text) << *module_;
  return text;
}

std::string KernelModule::assembly() const { return emit(/*asAssembly=*/true); }

std::string KernelModule::sharedObject() const {
  return linkSharedObject(emit(/*asAssembly=*/false));
}

std::string KernelModule::emit(bool asAssembly) const {
  // Code generation rewrites the module that it is given.
  const std::unique_ptr<llvm::Module> module = llvm::CloneModule(*module_);
  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  llvm::legacy::PassManager passes;
  const auto kind =
      asAssembly ? llvm::CodeGenFileType::AssemblyFile : llvm::CodeGenFileType::ObjectFile;
  if (machine_->addPassesToEmitFile(passes, stream, nullptr, kind))
    fail(ErrorKind::Machine, "this LLVM cannot emit code for {}", module->getTargetTriple().str());
  passes.run(*module);
  return std::string(output);
}

} // namespace ingot
