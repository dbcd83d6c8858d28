#include "kernels/target.h"

#include "kernels/cpu/layout.h"
#include "kernels/gpu/layout.h"
#include "runtime/support/error.h"

namespace ingot::kernels {

Target Target::find(llvm::StringRef name) {
  if (std::optional<cpu::Target> target = cpu::findTarget(name))
    return *target;
  if (std::optional<gpu::Target> target = gpu::findTarget(name))
    return *target;
  std::string architectures;
  for (const gpu::Architecture &architecture : gpu::architectures())
    architectures += architecture.targetName() + ", ";
  std::string cards;
  for (const gpu::Card &card : gpu::cards())
    cards += (cards.empty() ? "" : ", ") + card.name.str();
  refuse("there is no target '{}'. For a CPU: host, x86-64-v2, x86-64-v3, x86-64-v4, aarch64, or "
         "cpu:NAME with LLVM's name, such as cpu:znver3. For a GPU: {}or a card: {}.",
         name.str(), architectures, cards);
}

bool Target::sharesWeightsWith(const Target &other) const {
  if (cpu() || other.cpu())
    return cpu() && other.cpu();
  return gpu()->architecture.instruction == other.gpu()->architecture.instruction;
}

MatrixLayout Target::matrixLayout(mlir::RankedTensorType type) const {
  return cpu() ? cpu::matrixLayout(type) : gpu::matrixLayout(type);
}

KvLayout Target::kvLayout(llm::KvType type, int64_t pageTokens) const {
  return cpu() ? cpu::kvLayout(type, pageTokens) : gpu::kvLayout(type, pageTokens);
}

} // namespace ingot::kernels
