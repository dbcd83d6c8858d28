#pragma once

#include "runtime/support/error.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace ingot::test {

/// An empty folder that is removed with its content.
class ScratchFolder {
public:
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "ingot-test-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr)
      failWithErrno("create", name);
    path_ = name;
  }
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path &path() const { return path_; }

  std::filesystem::path write(const std::string &name, std::string_view content) const {
    std::ofstream(path_ / name, std::ios::binary) << content;
    return path_ / name;
  }

private:
  std::filesystem::path path_;
};

} // namespace ingot::test
