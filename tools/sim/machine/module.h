#pragma once

#include "tools/sim/machine/gpu_model.h"

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace ingot::sim {

class Module;
struct HostKernel;

/// Lives as long as its module.
struct Kernel {
  std::string name;
  uint32_t parameterCount = 0; ///< Each is a device address.
  uint32_t blockThreads = 0;   ///< As declared; a launch must match it.
  uint32_t sharedBytes = 0;
  Module *module = nullptr;
};

/// The kernels of one LLVM IR file. Each is compiled for the host at its first launch, or found
/// under $XDG_CACHE_HOME/ingot/sim, which processes may share. Not thread-safe.
class Module {
public:
  /// Throws a Fault, WrongArchitecture or InvalidImage. Like PTX, IR for an older NVIDIA
  /// architecture is accepted.
  Module(const std::filesystem::path &irFile, const GpuModel &gpu);
  Module(const Module &) = delete;
  Module &operator=(const Module &) = delete;
  ~Module();

  /// The one that the IR was generated for.
  const std::string &architecture() const;
  const std::vector<Kernel> &kernels() const;
  /// Null if there is none.
  const Kernel *findKernel(std::string_view name) const;

private:
  friend class Machine;
  const HostKernel &compile(const Kernel &kernel, bool countOnly);

  struct State;
  std::unique_ptr<State> state_;
};

} // namespace ingot::sim
