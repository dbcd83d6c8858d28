#pragma once

#include "tools/sim/machine/gpu_model.h"
#include "tools/sim/machine/host_kernel.h"

namespace llvm {
class Function;
class GlobalVariable;
class Instruction;
} // namespace llvm

namespace ingot::sim {

/// A kernel that uses only what the machine implements. The lists run parallel to the layout's.
struct KernelIr {
  llvm::Function *function = nullptr;
  uint32_t blockThreads = 0;
  KernelLayout layout;
  std::vector<llvm::Instruction *> sites;
  std::vector<llvm::GlobalVariable *> shared;
  std::vector<llvm::GlobalVariable *> constants;
};

/// Throws an InvalidImage fault that quotes what it does not implement.
KernelIr readKernel(llvm::Function &function, const GpuModel &gpu);

std::string quoteInstruction(const llvm::Instruction &instruction);

/// Bitcode with one function, hook::kEntry, that any host can run: each site has become a call of
/// a hook, or an access to the Lane.
std::string lowerForHost(const KernelIr &kernel, bool countOnly);

} // namespace ingot::sim
