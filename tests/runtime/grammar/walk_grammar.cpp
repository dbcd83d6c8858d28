// Reads lines of {"schema": TEXT, "walks": N, "texts": [...]}. Answers each with {"error": ...}, or
// with {"walks": [random texts of the grammar], "accepted": [whether it takes each of "texts"]}.

#include "tests/runtime/grammar/toy_vocabulary.h"

#include <iostream>
#include <random>

namespace ingot::test {
namespace {

constexpr size_t kLongestWalk = 20'000;

/// The longer it gets, the more it prefers tokens that close something.
std::string walk(const ToyVocabulary &toy, const grammar::Grammar &grammar, std::mt19937 &random) {
  grammar::Matcher matcher(grammar);
  std::string text;
  while (true) {
    const std::vector<int32_t> ids = toy.allowed(matcher);
    if (matcher.mayEnd() && (ids.empty() || random() % 6 == 0))
      return text;
    if (ids.empty() || text.size() > kLongestWalk)
      refuse("a walk cannot end after {}", describe(text));
    std::vector<int32_t> closers;
    for (const uint8_t closer : {'"', ']', '}', 'n', '@', '.', ':'})
      if (std::ranges::binary_search(ids, closer))
        closers.push_back(closer);
    const bool closes = !closers.empty() && random() % 400 < std::min<size_t>(text.size(), 360);
    const std::vector<int32_t> &pool = closes ? closers : ids;
    const int32_t id = pool[random() % pool.size()];
    if (!matcher.accept(id))
      refuse("token {} is in the mask, but is not accepted after {}", id, describe(text));
    text += toy.tokenizer.tokenBytes(id);
  }
}

Json answer(const ToyVocabulary &toy, const Json &request, std::mt19937 &random) {
  try {
    const grammar::Grammar grammar(grammar::Pattern::json(request["schema"], "schema"),
                                   toy.vocabulary);
    Json result = {{"walks", Json::array()}, {"accepted", Json::array()}};
    for (int i = 0; i < request["walks"]; ++i)
      result["walks"].push_back(walk(toy, grammar, random));
    for (const Json &text : request["texts"])
      result["accepted"].push_back(matches(grammar, text.get<std::string>()));
    return result;
  } catch (const Error &error) {
    return {{"error", error.what()}};
  }
}

} // namespace
} // namespace ingot::test

int main() try {
  const ingot::test::ToyVocabulary toy;
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): failures must repeat.
  // dump() throws on invalid UTF-8.
  for (std::string line; std::getline(std::cin, line);)
    std::cout << ingot::test::answer(toy, ingot::Json::parse(line), random).dump() << '\n'
              << std::flush;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
