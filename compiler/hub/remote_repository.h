#pragma once

#include "compiler/hub/http_client.h"
#include "compiler/hub/partial_blob.h"

#include <optional>
#include <string>

namespace ingot::hub {

/// What the hub says of a file. The commit and the etag are safe as names in the cache.
struct RemoteFile {
  std::string name;
  bool exists = false;
  /// Empty only where a mirror says no more than that the file does not exist.
  std::string commit;
  std::string etag;
  std::optional<uint64_t> size;
};

/// One model on the hub. Refuses a model or revision that is unknown or closed to the user, and
/// throws NetworkError once retries are spent. Not thread-safe.
class RemoteRepository {
public:
  RemoteRepository(const HubSettings &settings, std::string name);

  const std::string &origin() const { return http_.origin(); }

  /// Without `retry`, the first fault is final.
  RemoteFile describe(const std::string &revision, const std::string &file, bool retry);

  /// Completes `partial`, and checks its size and hash.
  void download(const RemoteFile &file, PartialBlob &partial);

private:
  std::string pathOf(const std::string &revision, const std::string &file) const;
  RemoteFile describeOnce(const std::string &revision, const std::string &file);
  void fetchRest(const RemoteFile &file, PartialBlob &partial);
  [[noreturn]] void failOn(const HttpResponse &response, const std::string &revision) const;

  HttpClient http_;
  std::string name_;
  bool hasToken_;
};

} // namespace ingot::hub
