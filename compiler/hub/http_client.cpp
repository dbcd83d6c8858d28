#include "compiler/hub/http_client.h"

#include "runtime/support/text_format.h"
#include "runtime/support/version.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <exception>

namespace ingot::hub {
namespace {

constexpr int kMaxRedirects = 10;
constexpr size_t kMaxHeaderBytes = 1 << 20;
constexpr long kConnectTimeoutSeconds = 10;

std::string lowerCase(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), [](unsigned char c) { return std::tolower(c); });
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

/// "scheme://host[:port]", by the parser that makes the connection. Empty unless HTTP or HTTPS.
std::string originOf(const std::string &url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (!parsed || curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK)
    return {};
  const auto part = [&](CURLUPart which) {
    char *text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_NO_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return lowerCase(text ? text : "");
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  const std::string port = part(CURLUPART_PORT);
  if (scheme != "http" && scheme != "https")
    return {};
  return scheme + "://" + part(CURLUPART_HOST) + (port.empty() ? "" : ":" + port);
}

/// What libcurl's callbacks share. No exception may pass through libcurl, so one waits here.
struct Transfer {
  CURL *curl;
  const HttpClient::BodySink *sink;
  HttpResponse response;
  size_t headerBytes = 0;
  std::exception_ptr failure;

  void onHeader(std::string_view line) {
    headerBytes += line.size();
    if (headerBytes > kMaxHeaderBytes)
      throw NetworkError("the server's headers do not end", false);
    if (line.starts_with("HTTP/")) // An interim response may have come first.
      response.headers.clear();
    else if (const size_t colon = line.find(':'); colon != line.npos)
      response.headers[lowerCase(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }

  void onBody(std::string_view bytes) {
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
    if (response.isSuccess() && sink != nullptr)
      (*sink)(response, bytes);
  }
};

template <void (Transfer::*Handler)(std::string_view)>
size_t callback(char *data, size_t size, size_t count, void *context) {
  auto &transfer = *static_cast<Transfer *>(context);
  try {
    (transfer.*Handler)({data, size * count});
    return size * count;
  } catch (...) {
    transfer.failure = std::current_exception();
    return 0;
  }
}

CURL *newHandle() {
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL *curl = initialised == CURLE_OK ? curl_easy_init() : nullptr;
  if (curl == nullptr)
    fail(ErrorKind::Machine, "cannot start libcurl");
  return curl;
}

} // namespace

std::string HttpResponse::header(const std::string &name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::optional<uint64_t> HttpResponse::numericHeader(const std::string &name) const {
  const std::string text = header(name);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    return std::nullopt;
  return value;
}

HttpClient::HttpClient(const HubSettings &settings)
    : settings_(settings), origin_(originOf(settings.endpoint)),
      curl_(newHandle(), curl_easy_cleanup) {
  if (origin_.empty())
    fail(ErrorKind::Usage, "HF_ENDPOINT must be a URL that starts with http:// or https://");
}

HttpResponse HttpClient::head(const std::string &path, const RedirectFilter &follow) {
  return followRedirects({settings_.endpoint + path, 0, nullptr}, follow);
}

HttpResponse HttpClient::get(const std::string &path, uint64_t fromByte, const BodySink &sink) {
  return followRedirects({settings_.endpoint + path, fromByte, &sink},
                         [](const HttpResponse &) { return true; });
}

HttpResponse HttpClient::followRedirects(Request request, const RedirectFilter &follow) {
  std::string origin = origin_;
  for (int hop = 0; hop <= kMaxRedirects; ++hop) {
    HttpResponse response = exchange(request, origin);
    const char *location = nullptr;
    curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &location);
    if (location == nullptr || !follow(response))
      return response;
    request.url = location;
    const std::string next = originOf(request.url);
    if (next.empty() || (origin.starts_with("https:") && !next.starts_with("https:")))
      throw NetworkError(fmt::format("{} redirects to an insecure or unsupported address", origin),
                         false);
    origin = next;
  }
  throw NetworkError(fmt::format("{} redirects more than {} times", origin_, kMaxRedirects), false);
}

HttpResponse HttpClient::exchange(const Request &request, const std::string &origin) {
  CURL *curl = curl_.get();
  Transfer transfer{curl, request.sink, {}, 0, nullptr};
  transfer.response.fromEndpoint = origin == origin_;
  const bool isHead = request.sink == nullptr;
  const auto timeout = isHead ? settings_.metadataTimeout : settings_.downloadTimeout;
  std::array<char, CURL_ERROR_SIZE> detail{};

  curl_easy_reset(curl); // Keeps open connections. libcurl copies the strings below.
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, isHead ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("ingot/{}", version()).c_str());
  // Sizes and ranges must count the file's own bytes.
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "identity");
  if (request.fromByte > 0)
    curl_easy_setopt(curl, CURLOPT_RANGE, fmt::format("{}-", request.fromByte).c_str());
  if (transfer.response.fromEndpoint && !settings_.token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, settings_.token.c_str());
  }
  if (!settings_.caBundle.empty())
    curl_easy_setopt(curl, CURLOPT_CAINFO, settings_.caBundle.c_str());
  if (!settings_.caFolder.empty())
    curl_easy_setopt(curl, CURLOPT_CAPATH, settings_.caFolder.c_str());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectTimeoutSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(timeout.count()));
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, long{CURL_MAX_READ_SIZE});
  curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, callback<&Transfer::onHeader>);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, callback<&Transfer::onBody>);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);

  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  if (transfer.failure)
    std::rethrow_exception(transfer.failure);
  if (code != CURLE_OK) {
    const bool untrusted =
        code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    throw NetworkError(
        fmt::format("{}: {}{}", origin,
                    printable(detail[0] != '\0' ? detail.data() : curl_easy_strerror(code)),
                    untrusted ? " (CURL_CA_BUNDLE names the certificates to trust)" : ""),
        !untrusted);
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer.response.status);
  return std::move(transfer.response);
}

std::string escapeForUrl(std::string_view text, std::string_view keep) {
  constexpr std::string_view kMarks = "-._~";
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < 0x80 && std::isalnum(byte) != 0) || kMarks.find(c) != kMarks.npos ||
        keep.find(c) != keep.npos)
      result += c;
    else
      result += fmt::format("%{:02X}", byte);
  }
  return result;
}

} // namespace ingot::hub
