#pragma once

#include "runtime/support/error.h"

namespace ingot::sim {

enum class FaultKind {
  InvalidImage,      ///< The IR does not parse, or uses what the machine does not implement.
  WrongArchitecture, ///< The IR was generated for another GPU.
  InvalidLaunch,     ///< Beyond the GPU's limits, or unlike the kernel's declaration.
  OutOfMemory,
  OutOfBounds, ///< Also freed memory, and a store to read-only memory.
  Misaligned,
  HostPointer,
  UnwrittenMemory, ///< A value computed from unwritten memory was copied to the host.
  Divergence,      ///< A barrier or a warp's intrinsic that not every thread reaches.
  Race,
  InvalidOperand, ///< Of a matrix instruction.
};

/// A rule of the simulated GPU was broken. The machine stays usable afterwards.
class Fault : public Error {
public:
  Fault(FaultKind fault, const std::string &message)
      : Error(ErrorKind::Machine, message), fault_(fault) {}
  FaultKind fault() const { return fault_; }

private:
  FaultKind fault_;
};

template <typename... Args>
[[noreturn]] void raiseFault(FaultKind fault, fmt::format_string<Args...> format, Args &&...args) {
  throw Fault(fault, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace ingot::sim
