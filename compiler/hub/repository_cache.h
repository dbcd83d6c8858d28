#pragma once

#include "runtime/support/file_descriptor.h"

#include <filesystem>
#include <optional>
#include <string>

namespace ingot::hub {

/// One model's part of the Hugging Face cache, laid out as huggingface_hub does:
///
///     models--OWNER--NAME/blobs/ETAG             a file's content
///                        /snapshots/COMMIT/FILE  a relative link to its blob
///                        /.no_exist/COMMIT/FILE  empty: the commit has no such file
///                        /refs/REVISION          the commit
///     .locks/models--OWNER--NAME/ETAG.lock       flock(2)ed by whoever writes the blob
///
/// Every name must have passed its test in names.h. Safe across threads and processes.
class RepositoryCache {
public:
  RepositoryCache(const std::filesystem::path &cache, const std::string &repository);

  std::optional<std::string> readRef(const std::string &revision) const;
  void writeRef(const std::string &revision, const std::string &commit) const;

  std::filesystem::path snapshot(const std::string &commit) const;
  bool has(const std::string &commit, const std::string &file) const;
  void link(const std::string &commit, const std::string &file, const std::string &etag) const;

  bool knownAbsent(const std::string &commit, const std::string &file) const;
  /// Does nothing in a cache that is read-only.
  void recordAbsent(const std::string &commit, const std::string &file) const;

  std::filesystem::path blob(const std::string &etag) const;
  /// Waits for other writers of the blob, and keeps them out until the result is closed.
  FileDescriptor lockBlob(const std::string &etag) const;

private:
  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

} // namespace ingot::hub
