#pragma once

#include "runtime/support/file_descriptor.h"

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

namespace ingot {

using Bytes = std::span<const uint8_t>;

struct RegularFile {
  /// A path that is missing or not a regular file is refused; other failures are the machine's.
  explicit RegularFile(const std::filesystem::path &path);

  FileDescriptor descriptor;
  uint64_t sizeBytes;
};

/// A whole file, mapped read-only. Moving it keeps its bytes in place.
class MappedFile {
public:
  explicit MappedFile(const std::filesystem::path &path);
  MappedFile(MappedFile &&other) noexcept;
  MappedFile &operator=(MappedFile &&other) noexcept;
  ~MappedFile();

  Bytes bytes() const { return bytes_; }
  std::string_view text() const {
    return {reinterpret_cast<const char *>(bytes_.data()), bytes_.size()};
  }

private:
  Bytes bytes_;
};

} // namespace ingot
