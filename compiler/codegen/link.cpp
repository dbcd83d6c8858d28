#include "compiler/codegen/link.h"

#include "compiler/codegen/temporary_file.h"
#include "runtime/support/error.h"

#include <lld/Common/Driver.h>

LLD_HAS_DRIVER(elf)

namespace ingot {
std::string linkSharedObject(std::string_view object) {
  TemporaryFile input(object);
  TemporaryFile output("");
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  const lld::Result result =
      lld::lldMain({"ld.lld", "-shared", "--no-undefined", "--discard-all", "-z", "noexecstack",
                    "--no-mmap-output-file", input.path(), "-o", output.path()},
                   stream, stream, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0)
    fail(ErrorKind::Machine, "cannot link the kernels: {}", messages);
  return output.read();
}

} // namespace ingot
