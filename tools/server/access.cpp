#include "tools/server/access.h"

#include <algorithm>
#include <cctype>

namespace ingot::server {
namespace {

bool equalsInConstantTime(std::string_view offered, std::string_view secret) {
  volatile size_t difference = offered.size() ^ secret.size();
  for (size_t at = 0; at < offered.size(); ++at)
    difference = difference | static_cast<unsigned char>(offered[at] ^ secret[at % secret.size()]);
  return difference == 0;
}

std::string_view bearerToken(const http::Request &request) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view value = request.header("authorization");
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  if (!std::ranges::equal(value.substr(0, kScheme.size()), kScheme, {}, lower))
    return {};
  return value.substr(std::min(value.find_first_not_of(' ', kScheme.size()), value.size()));
}

/// The entry of `origins` that allows the request's own, or null.
const std::string *allowedOrigin(const Access &access, const http::Request &request) {
  const std::string_view origin = request.header("origin");
  const auto found = std::ranges::find_if(
      access.origins, [&](const std::string &entry) { return entry == "*" || entry == origin; });
  return origin.empty() || found == access.origins.end() ? nullptr : &*found;
}

} // namespace

bool Access::admits(const http::Request &request) const {
  bool matches = keys.empty();
  for (const std::string &key : keys)
    matches |= equalsInConstantTime(bearerToken(request), key);
  return matches;
}

std::optional<http::Response> Access::answerPreflight(const http::Request &request) const {
  if (request.method != "OPTIONS" || !allowedOrigin(*this, request))
    return std::nullopt;
  // The wildcard does not cover Authorization.
  return http::Response{204,
                        {{"Access-Control-Allow-Methods", "GET, POST"},
                         {"Access-Control-Allow-Headers", "Authorization, Content-Type, *"},
                         {"Access-Control-Max-Age", "600"}}};
}

void Access::addCorsHeaders(const http::Request &request, http::Response &response) const {
  if (!origins.empty())
    response.headers.push_back({"Vary", "Origin"});
  if (const std::string *origin = allowedOrigin(*this, request)) {
    response.headers.push_back({"Access-Control-Allow-Origin", *origin});
    response.headers.push_back({"Access-Control-Expose-Headers", "Retry-After"});
  }
}

} // namespace ingot::server
