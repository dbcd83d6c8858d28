#pragma once

#include "compiler/hub/hub_settings.h"
#include "runtime/support/error.h"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace ingot::hub {

/// The network or the server failed, as opposed to this machine's disk or the request.
class NetworkError : public Error {
public:
  explicit NetworkError(const std::string &message, bool transient,
                        std::optional<std::chrono::seconds> retryAfter = {})
      : Error(ErrorKind::Machine, message), transient_(transient), retryAfter_(retryAfter) {}

  /// Whether the same request may succeed later.
  bool transient() const { return transient_; }
  std::optional<std::chrono::seconds> retryAfter() const { return retryAfter_; }

private:
  bool transient_;
  std::optional<std::chrono::seconds> retryAfter_;
};

struct HttpResponse {
  long status = 0;
  /// By lower-case name.
  std::map<std::string, std::string> headers;
  /// Whether the endpoint answered, and not a host that it redirected to.
  bool fromEndpoint = false;

  bool isSuccess() const { return status >= 200 && status < 300; }
  /// Empty if absent.
  std::string header(const std::string &name) const;
  std::optional<uint64_t> numericHeader(const std::string &name) const;
};

/// Makes requests to the endpoint and follows its redirects. The token goes only to the endpoint's
/// own scheme, host and port. Throws NetworkError when there is no answer. Not thread-safe.
class HttpClient {
public:
  /// Sees each redirect, and returns false to make it the result.
  using RedirectFilter = std::function<bool(const HttpResponse &)>;
  /// Takes the body of a successful response, a part at a time. May throw.
  using BodySink = std::function<void(const HttpResponse &, std::string_view)>;

  explicit HttpClient(const HubSettings &settings);

  /// A `path` is escaped already and starts with a slash.
  HttpResponse head(const std::string &path, const RedirectFilter &follow);
  HttpResponse get(const std::string &path, uint64_t fromByte, const BodySink &sink);

  /// The endpoint's scheme, host and port: fit for messages, as it holds no password.
  const std::string &origin() const { return origin_; }

private:
  struct Request {
    std::string url;
    uint64_t fromByte;
    /// Null for HEAD.
    const BodySink *sink;
  };

  HttpResponse followRedirects(Request request, const RedirectFilter &follow);
  HttpResponse exchange(const Request &request, const std::string &origin);

  HubSettings settings_;
  std::string origin_;
  std::unique_ptr<void, void (*)(void *)> curl_;
};

/// Percent-encodes all but unreserved characters and those in `keep`.
std::string escapeForUrl(std::string_view text, std::string_view keep = "");

} // namespace ingot::hub
