#include "tests/runtime/text/fixtures.h"

#include "runtime/text/tokenizer_compiler.h"
#include "tests/support/scratch_folder.h"

namespace ingot::test {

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

std::vector<uint8_t> compilePatched(const Json &patch) {
  Json files = fixtures().front().at("files");
  files.merge_patch(patch);
  const ScratchFolder folder;
  for (const auto &[name, content] : files.items())
    folder.write(name, content.dump());
  return compileTokenizer(folder.path());
}

std::vector<uint8_t> compileCase(const Json &fixture) {
  return fixture.contains("folder") ? compileTokenizer(fixture.at("folder").get<std::string>())
                                    : compilePatched(fixture.at("patch"));
}

} // namespace ingot::test
