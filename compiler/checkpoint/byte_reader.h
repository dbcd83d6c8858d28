#pragma once

#include "runtime/support/error.h"
#include "runtime/support/mapped_file.h"

#include <string>

namespace ingot {

inline std::string_view asText(Bytes bytes) {
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

/// Reads a file's bytes in order, and refuses to pass their end. Not thread-safe.
class ByteReader {
public:
  /// `file` is for messages.
  ByteReader(Bytes content, std::string file) : content_(content), file_(std::move(file)) {}

  const std::string &file() const { return file_; }
  uint64_t position() const { return position_; }
  Bytes rest() const { return content_.subspan(position_); }

  void seek(uint64_t position) {
    position_ = 0;
    take(position);
  }

  Bytes take(uint64_t count) {
    if (count > rest().size())
      refuse("{} is cut short or damaged: it calls for {} bytes where {} are left. Download it "
             "again.",
             file_, count, rest().size());
    position_ += count;
    return content_.subspan(position_ - count, count);
  }

  /// An unsigned little-endian number of up to 8 bytes.
  uint64_t number(size_t bytes) {
    const Bytes digits = take(bytes);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes; ++i)
      value |= uint64_t{digits[i]} << (8 * i);
    return value;
  }

private:
  Bytes content_;
  std::string file_;
  uint64_t position_ = 0;
};

} // namespace ingot
