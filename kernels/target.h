#pragma once

#include "kernels/cpu/target.h"
#include "kernels/gpu/target.h"

#include <variant>

namespace mlir {
class RankedTensorType;
}
namespace ingot::llm {
class KvType;
}

namespace ingot::kernels {

struct KvLayout;
struct MatrixLayout;

/// What a program is compiled for.
class Target {
public:
  Target(cpu::Target target) : description_(std::move(target)) {}
  Target(gpu::Target target) : description_(std::move(target)) {}

  /// From a value of --target. An unknown one is refused with the list of those that exist.
  static Target find(llvm::StringRef name);

  /// One of the two is null.
  const cpu::Target *cpu() const { return std::get_if<cpu::Target>(&description_); }
  const gpu::Target *gpu() const { return std::get_if<gpu::Target>(&description_); }

  const std::string &name() const { return cpu() ? cpu()->name : gpu()->name; }

  /// Whether the two pack their weights alike.
  bool sharesWeightsWith(const Target &other) const;

  MatrixLayout matrixLayout(mlir::RankedTensorType type) const;
  KvLayout kvLayout(llm::KvType type, int64_t pageTokens) const;

private:
  std::variant<cpu::Target, gpu::Target> description_;
};

} // namespace ingot::kernels
