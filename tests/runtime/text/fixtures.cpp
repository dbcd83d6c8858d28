#include "tests/runtime/text/fixtures.h"

#include "runtime/text/tokenizer_compiler.h"
#include "tests/support/scratch_folder.h"

namespace ingot::test {
namespace {

std::string fromHexadecimal(const std::string &digits) {
  std::string bytes;
  for (size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  return bytes;
}

} // namespace

const std::vector<Json> &fixtures() {
  static const std::vector<Json> lines = [] {
    const char *chosen = std::getenv("INGOT_TOKENIZER_FIXTURES");
    const std::string path = chosen ? chosen : "tests/runtime/text/fixtures.jsonl";
    std::vector<Json> result;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);)
      result.push_back(parseJson(line, path));
    if (result.size() < 2)
      refuse("{} holds no cases. Run the test from the project's root.", path);
    return result;
  }();
  return lines;
}

const Json &fixtureCase(const std::string &name) {
  for (const Json &fixture : fixtures())
    if (fixture.value("name", "") == name)
      return fixture;
  refuse("no fixture is named {}", name);
}

const Json &baseFiles(const std::string &base) { return fixtures().front().at("bases").at(base); }

std::vector<uint8_t> compilePatched(const Json &patch, const std::string &base) {
  Json files = baseFiles(base);
  files.merge_patch(patch);
  const ScratchFolder folder;
  for (const auto &[name, content] : files.items()) {
    const std::string text = content.is_string() ? content.get<std::string>() : content.dump();
    folder.write(name, name.ends_with(".model") ? fromHexadecimal(text) : text);
  }
  return compileTokenizer(folder.path());
}

std::vector<uint8_t> compileCase(const Json &fixture) {
  return fixture.contains("folder") ? compileTokenizer(fixture.at("folder").get<std::string>())
                                    : compilePatched(fixture.at("patch"), fixture.at("base"));
}

bool isUtf8(const std::string &text) {
  using enum Json::error_handler_t;
  return Json(text).dump(-1, ' ', false, ignore) == Json(text).dump(-1, ' ', false, replace);
}

std::string repeated(std::string_view unit, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i)
    text += unit;
  return text;
}

} // namespace ingot::test
