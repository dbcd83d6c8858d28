#pragma once

#include "tools/sim/machine/host_kernel.h"

#include <map>
#include <memory>

namespace ingot::sim {

/// Compiles lowered kernels for this processor, through the object cache, and links them into the
/// process for as long as it lives. Not thread-safe.
class HostCompiler {
public:
  /// Anything else that generated code calls, such as `fmaf`, is looked up in the process.
  explicit HostCompiler(const std::vector<HostSymbol> &symbols);
  ~HostCompiler();

  HostKernel::Entry *load(const std::string &bitcode);

private:
  std::string compile(const std::string &bitcode, const std::string &entryName) const;

  struct Llvm;
  std::unique_ptr<Llvm> llvm_;
  std::string settings_; ///< Everything but the bitcode that decides the object.
  std::map<std::string, HostKernel::Entry *> loaded_;
};

} // namespace ingot::sim
