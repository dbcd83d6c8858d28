#pragma once

#include "kernels/target.h"

#include <mlir/IR/BuiltinOps.h>

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace ingot {

/// One target's kernels as optimised LLVM IR.
class KernelModule {
public:
  /// `code` is in the `llvm` dialect.
  KernelModule(mlir::ModuleOp code, const kernels::Target &target);
  ~KernelModule();

  std::string llvmIr() const;
  /// For NVIDIA, this is PTX.
  std::string assembly() const;
  /// An ELF shared object that imports nothing: for AMD, a code object. Not for NVIDIA.
  std::string sharedObject() const;

private:
  void optimise();
  std::string emit(bool asAssembly) const;

  std::unique_ptr<llvm::LLVMContext> context_;
  std::unique_ptr<llvm::TargetMachine> machine_;
  std::unique_ptr<llvm::Module> module_;
};

} // namespace ingot
