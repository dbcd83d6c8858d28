#pragma once

#include "kernels/cpu/target.h"

#include <mlir/IR/BuiltinOps.h>

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace ingot {

/// One target's kernels as optimised LLVM IR.
class CpuCode {
public:
  /// `code` is in the `llvm` dialect.
  CpuCode(mlir::ModuleOp code, const kernels::cpu::Target &target);
  ~CpuCode();

  std::string llvmIr() const;
  std::string assembly() const;
  /// An ELF shared object that imports nothing.
  std::string sharedObject() const;

private:
  void optimise();
  std::string emit(bool asAssembly) const;

  std::unique_ptr<llvm::LLVMContext> context_;
  std::unique_ptr<llvm::TargetMachine> machine_;
  std::unique_ptr<llvm::Module> module_;
};

} // namespace ingot
