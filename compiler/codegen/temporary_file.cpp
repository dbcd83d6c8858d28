#include "compiler/codegen/temporary_file.h"

#include "runtime/support/error.h"
#include "runtime/support/mapped_file.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>

namespace ingot {

TemporaryFile::TemporaryFile(std::string_view content) {
  int descriptor = -1;
  std::error_code error = llvm::sys::fs::createTemporaryFile("ingot", "tmp", descriptor, path_);
  if (!error) {
    remover_.setFile(path_);
    llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
    stream << content;
    stream.close();
    error = stream.error();
    stream.clear_error();
  }
  if (error)
    fail(ErrorKind::Machine, "cannot write a temporary file: {}. Set TMPDIR to a writable folder.",
         error.message());
}

std::string TemporaryFile::read() { return std::string(MappedFile(path()).text()); }

} // namespace ingot
