#pragma once

#include "tools/server/http/handler.h"

namespace ingot::server {

/// Who may use the server. Immutable.
struct Access {
  /// Whether the request has one of the keys, or none is needed. The time that it takes says
  /// nothing of a key.
  bool admits(const http::Request &request) const;

  /// The answer to a browser that asks what it may send. Absent for any other request.
  std::optional<http::Response> answerPreflight(const http::Request &request) const;

  /// Lets a page from one of the origins read the response.
  void addCorsHeaders(const http::Request &request, http::Response &response) const;

  /// None is empty.
  std::vector<std::string> keys;
  /// "https://example.org", or "*" for all.
  std::vector<std::string> origins;
};

} // namespace ingot::server
