#include "compiler/codegen/link.h"

#include "runtime/support/error.h"
#include "runtime/support/mapped_file.h"

#include <lld/Common/Driver.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>

LLD_HAS_DRIVER(elf)

namespace ingot {
namespace {

/// LLD reads and writes only named files.
class TemporaryFile {
public:
  explicit TemporaryFile(std::string_view content) {
    int descriptor = -1;
    std::error_code error = llvm::sys::fs::createTemporaryFile("ingot", "elf", descriptor, path_);
    if (!error) {
      remover_.setFile(path_);
      llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
      stream << content;
      stream.close();
      error = stream.error();
      stream.clear_error();
    }
    if (error)
      fail(ErrorKind::Machine,
           "cannot write a temporary file: {}. Set TMPDIR to a writable folder.", error.message());
  }

  const char *path() { return path_.c_str(); }

private:
  llvm::SmallString<128> path_;
  llvm::FileRemover remover_;
};

} // namespace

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
  return std::string(MappedFile(output.path()).text());
}

} // namespace ingot
