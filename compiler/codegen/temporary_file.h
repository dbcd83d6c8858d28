#pragma once

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileUtilities.h>

#include <string>

namespace ingot {

/// For tools that read and write only named files.
class TemporaryFile {
public:
  explicit TemporaryFile(std::string_view content);

  const char *path() { return path_.c_str(); }
  std::string read();

private:
  llvm::SmallString<128> path_;
  llvm::FileRemover remover_;
};

} // namespace ingot
