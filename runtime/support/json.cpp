#include "runtime/support/json.h"

#include "runtime/support/error.h"
#include "runtime/support/mapped_file.h"
#include "runtime/support/text_format.h"

namespace ingot {
namespace {

/// Copying and printing a value recurse, so depth must be bounded.
constexpr int kMaxDepth = 128;

void refuseDeepNesting(std::string_view text, const std::string &source) {
  int depth = 0;
  bool inString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"')
      inString = !inString;
    else if (inString)
      i += c == '\\' ? 1 : 0;
    else if (c == '[' || c == '{')
      ++depth;
    else if ((c == ']' || c == '}') && depth > 0)
      --depth;
    if (depth > kMaxDepth)
      refuse("{} nests deeper than {} levels", source, kMaxDepth);
  }
}

} // namespace

void refuseLfsPointer(std::string_view content, const std::string &source) {
  if (content.starts_with("version https://git-lfs"))
    refuse("{} is a Git LFS pointer, not the file itself. Run `git lfs pull` in its folder.",
           source);
}

Json parseJson(std::string_view text, const std::string &source) {
  refuseLfsPointer(text, source);
  refuseDeepNesting(text, source);
  try {
    return Json::parse(text);
  } catch (const Json::exception &error) {
    const std::string_view message = error.what();
    // The library's messages begin with "[json.exception.<id>] ".
    refuse("{} is not valid JSON: {}", source,
           printable(message.substr(message.find("] ") + 2, 200)));
  }
}

Json readJsonObject(const std::filesystem::path &path) {
  Json value = parseJson(MappedFile(path).text(), path.string());
  if (!value.is_object())
    refuse("{} must hold a JSON object, but holds {}", path.string(), describe(value));
  return value;
}

std::string describe(const Json &value) {
  constexpr size_t kLongest = 120;
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

} // namespace ingot
