#include "compiler/hub/names.h"

#include <algorithm>

namespace ingot::hub {
namespace {

bool isWordCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// Letters, digits, "_", "-" and ".", with neither of the last two at an end.
bool isPlainName(std::string_view name, size_t longest) {
  return !name.empty() && name.size() <= longest && isWordCharacter(name.front()) &&
         isWordCharacter(name.back()) && std::ranges::all_of(name, [](char c) {
           return isWordCharacter(c) || c == '-' || c == '.';
         });
}

} // namespace

bool isRepositoryName(std::string_view name) {
  constexpr size_t kLongestPart = 96;
  // The cache writes "/" as "--".
  if (name.find("--") != name.npos || name.find("..") != name.npos || name.ends_with(".git"))
    return false;
  if (const size_t slash = name.find('/'); slash != name.npos)
    return isPlainName(name.substr(0, slash), kLongestPart) &&
           isPlainName(name.substr(slash + 1), kLongestPart);
  return isPlainName(name, kLongestPart);
}

bool isHex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

bool isSafeEtag(std::string_view etag) { return isPlainName(etag, 200); }

bool isSafeRelativePath(std::string_view path) {
  if (std::ranges::any_of(path, [](unsigned char c) { return c < 0x20 || c == 0x7f || c == '\\'; }))
    return false;
  for (size_t begin = 0; begin <= path.size();) {
    const size_t end = std::min(path.find('/', begin), path.size());
    const std::string_view component = path.substr(begin, end - begin);
    if (component.empty() || component == "." || component == "..")
      return false;
    begin = end + 1;
  }
  return true;
}

} // namespace ingot::hub
