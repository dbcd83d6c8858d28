// usage: time_masks FOLDER
// Times constrained decoding with the tokenizer of a model's folder.

#include "runtime/grammar/grammar.h"
#include "runtime/support/error.h"
#include "runtime/text/tokenizer.h"
#include "runtime/text/tokenizer_compiler.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>

namespace ingot::grammar {
namespace {

constexpr const char *kSchema = R"({"type": "object", "properties": {
  "name": {"type": "string", "maxLength": 40}, "born": {"type": "string", "format": "date"},
  "handle": {"type": "string", "pattern": "^[a-z_]+$"}, "story": {"type": "string"},
  "scores": {"type": "array", "items": {"type": "number", "minimum": 0, "maximum": 10}}}})";

constexpr const char *kDocument = R"({
  "name": "The lighthouse on the northern cape",
  "born": "1904-02-29",
  "handle": "northern_light",
  "story": "It has stood through many storms, and its lamp — called \"the eye\" — never failed.",
  "scores": [7.5, 9, 10, 0.25]
})";

template <typename Action>
double microseconds(const Action &action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

void timePattern(const char *name, const Pattern &pattern, const Tokenizer &tokenizer,
                 const Vocabulary &vocabulary) {
  std::optional<Matcher> matcher;
  const double compiling = microseconds([&] { matcher.emplace(Grammar(pattern, vocabulary)); });
  std::vector<uint32_t> mask(maskWords(tokenizer.size()));
  std::vector<double> times;
  for (const int32_t id : tokenizer.encode(kDocument, false)) {
    times.push_back(microseconds([&] { matcher->fillMask(mask); }));
    if (!isAllowed(mask, id) || !matcher->accept(id))
      refuse("token {} of the document is not allowed", times.size());
  }
  std::ranges::sort(times);
  fmt::print(
      "{}: compiled in {:.0f} us; {} masks, median {:.0f} us, mean {:.0f} us, most {:.0f} us\n",
      name, compiling, times.size(), times[times.size() / 2],
      std::reduce(times.begin(), times.end()) / static_cast<double>(times.size()), times.back());
}

} // namespace
} // namespace ingot::grammar

int main(int argc, char **argv) try {
  using namespace ingot;
  using namespace ingot::grammar;
  if (argc != 2)
    fail(ErrorKind::Usage, "usage: time_masks FOLDER");
  const std::vector<uint8_t> buffer = compileTokenizer(argv[1]);
  const Tokenizer tokenizer(buffer);
  const Vocabulary vocabulary(tokenizer);
  fmt::print("index of {} tokens: {:.0f} us\n", tokenizer.size(),
             microseconds([&] { vocabulary.index(); }));
  // A SentencePiece tokenizer puts a space before the text.
  const auto spaced = [](const Pattern &json) {
    return Pattern::sequence({Pattern::whitespace(), json});
  };
  timePattern("any object", spaced(Pattern::jsonObject()), tokenizer, vocabulary);
  timePattern("schema", spaced(Pattern::json(kSchema, "the schema")), tokenizer, vocabulary);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
