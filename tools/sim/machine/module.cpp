#include "tools/sim/machine/module.h"

#include "runtime/support/text_format.h"
#include "tools/sim/machine/byte_selection.h"
#include "tools/sim/machine/executor.h"
#include "tools/sim/machine/fault.h"
#include "tools/sim/machine/float_library.h"
#include "tools/sim/machine/host_compiler.h"
#include "tools/sim/machine/kernel_ir.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

namespace ingot::sim {
namespace {

std::unique_ptr<llvm::Module> parse(const std::filesystem::path &file, llvm::LLVMContext &context) {
  llvm::SMDiagnostic diagnostic;
  std::unique_ptr<llvm::Module> module =
      llvm::parseAssemblyFile(file.string(), diagnostic, context);
  if (!module)
    raiseFault(FaultKind::InvalidImage, "line {}: {}", std::max(diagnostic.getLineNo(), 0),
               printable(diagnostic.getMessage().str()));
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(*module, &stream))
    raiseFault(FaultKind::InvalidImage, "the IR is not valid: {}", printable(problems));
  return module;
}

bool runsOn(llvm::StringRef architecture, const GpuModel &gpu) {
  uint32_t capability = 0;
  if (gpu.vendor == Vendor::Nvidia && architecture.consume_front("sm_") &&
      !architecture.getAsInteger(10, capability))
    return capability <= gpu.computeMajor * 10 + gpu.computeMinor;
  return architecture == llvm::StringRef(gpu.architecture);
}

/// Gives the architecture that the function was generated for.
std::string checkTarget(const llvm::Function &function, const GpuModel &gpu) {
  const llvm::Triple &triple = function.getParent()->getTargetTriple();
  const llvm::StringRef architecture = function.getFnAttribute("target-cpu").getValueAsString();
  const bool isAmd = gpu.vendor == Vendor::Amd;
  if (triple.getArch() != (isAmd ? llvm::Triple::amdgcn : llvm::Triple::nvptx64) ||
      !runsOn(architecture, gpu))
    raiseFault(FaultKind::WrongArchitecture, "kernel '{}' is for '{}' ({}), but the device is {}",
               printable(function.getName().str()), printable(architecture.str()),
               printable(triple.str()), gpu.architecture);
  if (function.getCallingConv() !=
      (isAmd ? llvm::CallingConv::AMDGPU_KERNEL : llvm::CallingConv::PTX_Kernel))
    raiseFault(FaultKind::InvalidImage, "function '{}' is not a kernel",
               printable(function.getName().str()));
  return architecture.str();
}

std::vector<HostSymbol> hostSymbols() {
  std::vector<HostSymbol> symbols = Executor::hooks();
  llvm::append_range(symbols, floatLibrary());
  llvm::append_range(symbols, byteSelectionLibrary());
  return symbols;
}

} // namespace

struct Module::State {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> ir;
  std::string architecture;
  std::vector<Kernel> kernels;
  std::vector<KernelIr> sources; ///< One for each kernel.
  std::optional<HostCompiler> compiler;
  std::map<std::pair<const KernelIr *, bool>, HostKernel> compiled;
};

Module::Module(const std::filesystem::path &irFile, const GpuModel &gpu)
    : state_(std::make_unique<State>()) {
  try {
    state_->ir = parse(irFile, state_->context);
    for (llvm::Function &function : *state_->ir) {
      if (function.isDeclaration())
        continue;
      state_->architecture = checkTarget(function, gpu);
      const KernelIr &source = state_->sources.emplace_back(readKernel(function, gpu));
      state_->kernels.push_back({.name = function.getName().str(),
                                 .parameterCount = static_cast<uint32_t>(function.arg_size()),
                                 .blockThreads = source.blockThreads,
                                 .sharedBytes = source.layout.sharedBytes,
                                 .module = this});
    }
  } catch (const Fault &fault) {
    raiseFault(fault.fault(), "{}: {}", printable(irFile.string()), fault.what());
  }
}

Module::~Module() = default;

const std::string &Module::architecture() const { return state_->architecture; }

const std::vector<Kernel> &Module::kernels() const { return state_->kernels; }

const Kernel *Module::findKernel(std::string_view name) const {
  const auto found = std::ranges::find(state_->kernels, name, &Kernel::name);
  return found == state_->kernels.end() ? nullptr : &*found;
}

const HostKernel &Module::compile(const Kernel &kernel, bool countOnly) {
  const KernelIr &source = state_->sources[findKernel(kernel.name) - state_->kernels.data()];
  HostKernel &code = state_->compiled[{&source, countOnly}];
  if (code.entry != nullptr)
    return code;
  if (!state_->compiler)
    state_->compiler.emplace(hostSymbols());
  code = {.layout = &source.layout,
          .entry = state_->compiler->load(lowerForHost(source, countOnly)),
          .quote = [&source](uint32_t site) { return quoteInstruction(*source.sites[site]); }};
  return code;
}

} // namespace ingot::sim
