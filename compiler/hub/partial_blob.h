#pragma once

#include "runtime/support/file_descriptor.h"

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace ingot::hub {

/// A download in progress, kept as BLOB.incomplete so that a later run goes on from its end.
/// The caller holds the blob's lock. Not thread-safe.
class PartialBlob {
public:
  explicit PartialBlob(const std::filesystem::path &blob);

  uint64_t size() const { return size_; }
  void append(std::string_view bytes);
  void clear();

  /// The hub's etag is the SHA-256 of a large file, and Git's object id of a small one. An etag of
  /// any other form says nothing of the content, and passes.
  bool matches(const std::string &etag) const;

  /// Makes it the blob, durably.
  void publish();

private:
  std::filesystem::path blob_;
  std::filesystem::path path_;
  FileDescriptor file_;
  uint64_t size_ = 0;
};

} // namespace ingot::hub
