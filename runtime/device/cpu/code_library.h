#pragma once

#include "runtime/plan/kernel_abi.h"
#include "runtime/support/file_descriptor.h"
#include "runtime/support/mapped_file.h"

#include <memory>
#include <string>

namespace ingot {

/// A plan's code segment, loaded from memory. Thread-safe.
class CodeLibrary {
public:
  /// `planName` is for messages.
  CodeLibrary(Bytes sharedObject, std::string planName);

  /// Refuses a name that the code does not define.
  abi::CpuKernel kernel(const char *name) const;

private:
  std::string planName_;
  FileDescriptor file_;
  std::unique_ptr<void, int (*)(void *)> handle_;
};

} // namespace ingot
