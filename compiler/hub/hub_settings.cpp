#include "compiler/hub/hub_settings.h"

#include "runtime/support/error.h"
#include "runtime/support/text_format.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <fstream>

namespace ingot::hub {
namespace {

namespace fs = std::filesystem;

/// The first of these variables that is set and not empty.
std::string variable(std::initializer_list<const char *> names) {
  for (const char *name : names)
    if (const char *value = std::getenv(name); value != nullptr && *value != '\0')
      return value;
  return {};
}

/// Empty if the user has none.
fs::path homeFolder() {
  if (std::string home = variable({"HOME"}); !home.empty())
    return home;
  passwd entry{};
  passwd *found = nullptr;
  std::array<char, 4096> strings{};
  ::getpwuid_r(::getuid(), &entry, strings.data(), strings.size(), &found);
  return found ? found->pw_dir : "";
}

fs::path pathVariable(std::initializer_list<const char *> names, const fs::path &ifUnset) {
  const std::string value = variable(names);
  if (value == "~" || value.starts_with("~/"))
    return homeFolder().string() + value.substr(1);
  return value.empty() ? ifUnset : fs::path(value);
}

bool flagVariable(std::initializer_list<const char *> names) {
  std::string value = variable(names);
  std::ranges::transform(value, value.begin(), [](unsigned char c) { return std::toupper(c); });
  return value == "1" || value == "ON" || value == "YES" || value == "TRUE";
}

std::chrono::seconds timeoutVariable(const char *name, std::chrono::seconds ifUnset) {
  const std::string value = variable({name});
  if (value.empty())
    return ifUnset;
  int64_t seconds = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), seconds);
  if (error != std::errc() || end != value.data() + value.size() || seconds < 1)
    fail(ErrorKind::Usage, "{} is \"{}\", but must be a whole number of seconds", name,
         printable(value));
  // libcurl converts to milliseconds in an int.
  return std::min<std::chrono::seconds>(std::chrono::seconds(seconds), std::chrono::hours(24));
}

std::string readToken(const fs::path &file) {
  std::string token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  const std::string source = token.empty() ? file.string() : "HF_TOKEN";
  if (token.empty()) {
    std::ifstream stream(file);
    std::getline(stream, token, '\0');
  }
  constexpr const char *kBlanks = " \t\r\n";
  token.erase(0, token.find_first_not_of(kBlanks));
  token.erase(token.find_last_not_of(kBlanks) + 1);
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c < 0x7f; }))
    fail(ErrorKind::Usage, "{} must hold one token, but has a space or a character outside ASCII",
         source);
  return token;
}

} // namespace

HubSettings HubSettings::fromEnvironment() {
  using namespace std::chrono_literals;
  HubSettings settings;
  settings.endpoint = variable({"HF_ENDPOINT"});
  if (settings.endpoint.empty())
    settings.endpoint = "https://huggingface.co";
  settings.endpoint.erase(settings.endpoint.find_last_not_of('/') + 1);

  const fs::path caches = pathVariable({"XDG_CACHE_HOME"}, homeFolder() / ".cache");
  const fs::path home = pathVariable({"HF_HOME"}, caches / "huggingface");
  settings.cache = pathVariable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub");
  if (!flagVariable({"HF_HUB_DISABLE_IMPLICIT_TOKEN"}))
    settings.token = readToken(pathVariable({"HF_TOKEN_PATH"}, home / "token"));
  settings.offline = flagVariable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"});
  settings.caBundle = variable({"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"});
  settings.caFolder = variable({"SSL_CERT_DIR"});
  settings.metadataTimeout = timeoutVariable("HF_HUB_ETAG_TIMEOUT", 10s);
  settings.downloadTimeout = timeoutVariable("HF_HUB_DOWNLOAD_TIMEOUT", 30s);
  return settings;
}

} // namespace ingot::hub
