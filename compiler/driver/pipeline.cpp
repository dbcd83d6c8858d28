#include "compiler/driver/pipeline.h"

#include "compiler/codegen/cpu_code.h"
#include "compiler/frontend/frontend.h"
#include "compiler/writer/atomic_file.h"
#include "passes/passes.h"
#include "runtime/support/error.h"

#include <llvm/ADT/StringExtras.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Pass/PassManager.h>

using namespace mlir;

namespace ingot {
namespace {

using kernels::cpu::Target;

std::string textOf(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream(text) << module << "\n";
  return text;
}

ModuleOp codeOf(ModuleOp module) { return module.lookupSymbol<ModuleOp>(passes::kCodeModule); }

} // namespace

Pipeline::Pipeline(const spec::Model &model, const CompileOptions &options)
    : model_(model), options_(options) {
  DialectRegistry registry;
  passes::registerDialects(registry);
  context_.appendDialectRegistry(registry);
  context_.loadAllAvailableDialects();
  context_.getDiagEngine().registerHandler(
      [this](Diagnostic &diagnostic) { diagnostics_ += " " + diagnostic.str() + "."; });
}

std::string Pipeline::print(Stage stage) {
  const Target &target = options_.targets.front();
  const OwningOpRef<ModuleOp> module = lower(stage, target);
  return stage == Stage::Llvm ? CpuCode(codeOf(*module), target).llvmIr() : textOf(*module);
}

Pipeline::Compiled Pipeline::compile(const Target &target) {
  OwningOpRef<ModuleOp> module = lower(Stage::Llvm, target);
  const CpuCode code(codeOf(*module), target);
  saveTemp(target, "kernels.ll", [&] { return code.llvmIr(); });
  saveTemp(target, "kernels.s", [&] { return code.assembly(); });
  return {std::move(module), code.sharedObject()};
}

OwningOpRef<ModuleOp> Pipeline::lower(Stage last, const Target &target) {
  Builder builder(&context_);
  const auto limits = builder.getAttr<llm::LimitsAttr>(*options_.maxContext, options_.maxBatch,
                                                       options_.maxStepTokens, options_.pageTokens);
  OwningOpRef<ModuleOp> module =
      buildModule(model_, limits, options_.exact ? builder.getF32Type() : builder.getF16Type());
  constexpr std::array kTempNames = {"llm.mlir", "fused.mlir", "plan.mlir", "kernels.mlir"};
  for (size_t stage = 0; stage <= static_cast<size_t>(last); ++stage) {
    advance(*module, static_cast<Stage>(stage), target);
    if (stage < kTempNames.size())
      saveTemp(target, kTempNames[stage], [&] { return textOf(*module); });
  }
  return module;
}

void Pipeline::advance(ModuleOp module, Stage stage, const Target &target) {
  PassManager manager(&context_);
  switch (stage) {
  case Stage::Llm:
    break;
  case Stage::Fused:
    manager.addPass(passes::createChooseEncodings({options_.quantizeBits, options_.dtype}));
    manager.addPass(passes::createPairRotary());
    manager.addPass(passes::createMergeProjections());
    manager.addPass(passes::createFuse());
    break;
  case Stage::Plan:
    manager.addPass(passes::createSchedule());
    manager.addPass(passes::createPlanMemory());
    break;
  case Stage::Kernels:
    manager.addPass(passes::createGenerateKernels(target, options_.exact));
    break;
  case Stage::Llvm:
    manager.addPass(passes::createLowerKernels({target.hasFma}));
    break;
  }
  if (failed(stage == Stage::Llm ? verify(module) : manager.run(module)))
    refuse("cannot compile this {} model for {}:{}", model_.family, target.name, diagnostics_);
}

void Pipeline::saveTemp(const Target &target, StringRef name,
                        function_ref<std::string()> content) const {
  if (!options_.tempsFolder)
    return;
  std::string subfolder = StringRef(target.name).split(' ').first.str();
  llvm::replace(subfolder, ':', '-');
  const std::filesystem::path folder = *options_.tempsFolder / subfolder;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    fail(ErrorKind::Machine, "cannot create {}: {}", folder.string(), error.message());
  writeFileAtomically(folder / name.str(), content());
}

} // namespace ingot
