#include "tests/runtime/grammar/toy_vocabulary.h"
#include "tests/support/errors.h"

#include <random>
#include <thread>

namespace ingot::test {
namespace {

using grammar::Grammar;
using grammar::Matcher;
using grammar::Pattern;
using testing::ElementsAre;

class Grammars : public testing::Test {
protected:
  Grammar compile(const Pattern &pattern) const { return {pattern, toy.vocabulary}; }
  Grammar schema(const std::string &text) const { return compile(Pattern::json(text, "mine")); }
  auto compiling(const std::string &text) const {
    return [this, text] { schema(text); };
  }

  /// Asks accept() about each id in turn, which uses neither the tries nor a cached mask.
  std::vector<int32_t> acceptedAfter(const Grammar &grammar, const std::string &text) const {
    std::vector<int32_t> ids;
    std::optional<Matcher> matcher;
    for (int32_t id = 0; id < toy.tokenizer.size(); ++id) {
      if (!matcher)
        acceptBytes(matcher.emplace(grammar), text);
      if (matcher->accept(id)) {
        ids.push_back(id);
        matcher.reset();
      }
    }
    return ids;
  }

  ToyVocabulary toy;
};

TEST_F(Grammars, MasksHoldExactlyTheTokensThatAreAccepted) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): failures must repeat.
  for (const char *text :
       {R"({"type": "object"})", R"({"type": "string", "minLength": 3, "maxLength": 26})",
        R"({"type": "array", "items": {"type": "string", "maxLength": 2}, "maxItems": 3})",
        R"({"type": "string", "anyOf": [{"maxLength": 1}, {"pattern": "^[a-z]+$"}]})",
        R"({"type": "string", "pattern": "^$|^[^]{5}", "maxLength": 3})",
        R"({"type": "string", "pattern": "^a", "maxLength": 25})"}) {
    const Grammar grammar = schema(text);
    for (int walk = 0; walk < 3; ++walk) {
      Matcher matcher(grammar);
      for (std::string written; written.size() < 30 && !matcher.mayEnd();) {
        const std::vector<int32_t> ids = toy.allowed(matcher);
        ASSERT_EQ(ids, acceptedAfter(grammar, written)) << text << " after " << written;
        ASSERT_FALSE(ids.empty());
        const int32_t id = ids[random() % ids.size()];
        ASSERT_TRUE(matcher.accept(id));
        written += toy.tokenizer.tokenBytes(id);
      }
    }
  }
}

TEST_F(Grammars, FillsAMaskOfAnyLengthAndStaysPutOnAWrongToken) {
  Matcher matcher(compile(Pattern::literal("!")));
  std::vector<uint32_t> mask(100, ~0U);
  std::vector<uint32_t> expected(100);
  expected[1] = 2;
  EXPECT_TRUE(matcher.fillMask(mask));
  EXPECT_EQ(mask, expected);
  EXPECT_FALSE(matcher.fillMask(std::span(mask).first(1)));
  for (const int32_t id : {-1, int32_t{'?'}, 399, ToyVocabulary::kEndOfText, 1 << 30})
    EXPECT_FALSE(matcher.accept(id)) << id;
  EXPECT_FALSE(matcher.mayEnd());
  EXPECT_TRUE(matcher.accept('!'));
  EXPECT_TRUE(matcher.mayEnd());
  EXPECT_FALSE(matcher.fillMask(mask));
}

TEST_F(Grammars, ASpecialTokenIsDemandedInALiteralAndBarredFromJson) {
  Matcher matcher(
      compile(Pattern::sequence({Pattern::literal("![CALLS]"), Pattern::jsonObject()})));
  ASSERT_TRUE(matcher.accept('!'));
  EXPECT_THAT(toy.allowed(matcher), ElementsAre(ToyVocabulary::kCalls));
  ASSERT_TRUE(matcher.accept(ToyVocabulary::kCalls));
  ASSERT_TRUE(acceptBytes(matcher, "{\""));
  EXPECT_LT(toy.allowed(matcher).back(), ToyVocabulary::kCalls);
  EXPECT_FALSE(matcher.accept(ToyVocabulary::kCalls));
  EXPECT_TRUE(acceptBytes(matcher, "[CALLS]\": 1}"));
}

TEST_F(Grammars, ComposesPatterns) {
  const Pattern item = Pattern::choice(
      {Pattern::literal("x"), Pattern::sequence({Pattern::json(R"({"type": "integer"})", "n"),
                                                 Pattern::whitespace(), Pattern::literal(";")})});
  const Grammar few = compile(Pattern::repetition(item, 1, 2));
  for (const char *text : {"x", "xx", "12 ;x", "-1;0\n  ;"})
    EXPECT_TRUE(matches(few, text)) << text;
  for (const char *text : {"", "xxx", "12", "x;", "01;"})
    EXPECT_FALSE(matches(few, text)) << text;
  const Grammar many = compile(Pattern::repetition(Pattern::repetition(item, 0, {}), 2, {}));
  EXPECT_TRUE(matches(many, ""));
  EXPECT_TRUE(matches(many, "xx1;xxx"));
  EXPECT_THAT([&] { compile(Pattern::choice({})); }, isRefused("accepts no text"));
}

TEST_F(Grammars, TakesOnlyWellFormedText) {
  const Grammar any = schema("true");
  for (const std::string &text : std::vector<std::string>{"\"\xc0\x80\"",
                                                          "\"\xed\xa0\x80\"",
                                                          "\"\xf4\x90\x80\x80\"",
                                                          "\"\xe0\x9f\xbf\"",
                                                          "\"\x80\"",
                                                          "\"\xc3\"",
                                                          "\"\n\"",
                                                          R"("\ud83d")",
                                                          R"("\ude00")",
                                                          R"("\x")",
                                                          "[1,]",
                                                          "{,}",
                                                          "1.",
                                                          ".5",
                                                          "+1",
                                                          "1e",
                                                          "[  1]",
                                                          "[\n\n\n1]",
                                                          "[\n" + std::string(41, ' ') + "1]",
                                                          std::string(20, '9'),
                                                          "0." + std::string(21, '1'),
                                                          "1e100"})
    EXPECT_FALSE(matches(any, text)) << text;
  EXPECT_TRUE(
      matches(any, "[\n" + std::string(40, ' ') + "\"\xf4\x8f\xbf\xbf\\uD83D\\ude00\\/\"]"));
}

TEST_F(Grammars, RefusesByNameWhatItCannotEnforce) {
  for (const std::string key : {"not", "if", "contains", "uniqueItems", "patternProperties",
                                "dependentRequired", "maxProperties", "$id", "nullable", "tpye"})
    EXPECT_THAT(compiling(R"({"properties": {"a": {")" + key + R"(": true}}})"),
                isRefused("mine has the keyword \"" + key + "\" at #/properties/a, which is not"));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"format": "iri"})", R"("format" at # set to "iri")"},
      {R"({"type": "float"})", R"("type" at # set to "float")"},
      {R"({"minLength": -1})", R"("minLength" at # set to -1)"},
      {R"({"required": [1]})", R"("required" at # set to [1])"},
      {R"({"multipleOf": 0})", R"("multipleOf" at # set to 0)"},
      {R"({"anyOf": []})", R"("anyOf" at # set to [])"},
      {R"({"items": [{}]})", "[{}] at #/items"},
      {R"({"$ref": "other.json"})", R"("$ref" at # set to "other.json")"},
      {R"({"$ref": "#/$defs/gone"})", "#/$defs/gone"},
      {R"({"anyOf": [{"$ref": "#"}]})", "leads back to itself"},
      {R"({"oneOf": [{"type": "integer"}, {"type": "number"}]})", "#/oneOf/0 and #/oneOf/1"},
      {R"({"multipleOf": 2, "allOf": [{"multipleOf": 3}]})", R"(a second "multipleOf")"},
      {R"~({"pattern": "a(?=b)"})~", R"("pattern" at #, whose value has a lookaround)"},
      {R"({"pattern": "(a)\\1"})", "the escape \\1"},
      {R"({"pattern": "\\bx"})", "the escape \\b"},
      {R"({"pattern": "(a"})", "unfinished"},
      {"{", "mine is not valid JSON"},
      {"false", "mine accepts no value"},
      {R"({"type": "integer", "minimum": 0.2, "maximum": 0.8})", "accepts no value"},
      {R"({"type": "string", "format": "uuid", "maxLength": 35})", "accepts no value"},
      {R"({"type": "array", "items": {"$ref": "#"}, "minItems": 1})", "accepts no value"},
  };
  for (const auto &[text, message] : cases)
    EXPECT_THAT(compiling(text), isRefused(message)) << text;
}

TEST_F(Grammars, BoundsTheCostOfASchema) {
  Json wide;
  for (int i = 0; i <= 5000; ++i)
    wide["properties"][std::to_string(i)] = true;
  EXPECT_THAT(compiling(wide.dump()), isRefused("5001 keys"));
  wide["properties"].erase("0");
  EXPECT_TRUE(matches(schema(wide.dump()), R"({"1": 1, "999": []})"));
  EXPECT_THAT(compiling(std::string(600'000, ' ') + "{}"), isRefused("the limit is 524288"));
  EXPECT_THAT(compiling(std::string(1000, '[')), isRefused("nests deeper"));
  EXPECT_THAT(compiling(Json{{"pattern", std::string(100, '(')}}.dump()), isRefused("64 levels"));

  Json doubling = {{"$ref", "#/$defs/25"}, {"$defs", {{"0", true}}}};
  for (int i = 1; i <= 25; ++i) {
    const Json below = {{"$ref", "#/$defs/" + std::to_string(i - 1)}};
    doubling["$defs"][std::to_string(i)]["anyOf"] = {below, below};
  }
  for (const std::string &text : std::vector<std::string>{
           doubling.dump(), R"({"pattern": "a.{40}$"})", R"({"pattern": "((){9999}){99999}"})",
           R"({"minLength": 1e18})", R"({"minItems": 1e9})"})
    EXPECT_THAT(compiling(text), isRefused("mine is too complex")) << text;
  EXPECT_TRUE(matches(schema(R"({"maxLength": 1e18, "maxItems": 2147483647})"), R"(["a", "b"])"));
}

TEST_F(Grammars, FollowsAmbiguousRecursionToAnyDepth) {
  // Which option holds shows only after the inner array: 2^20000 stacks, if they were kept apart.
  // It is also long enough for the matcher to start its caches afresh.
  Matcher matcher(schema(R"({"type": "array", "anyOf": [
    {"prefixItems": [{"$ref": "#"}, {"const": 1}]}, {"prefixItems": [{"$ref": "#"}, {"const": 2}]}]})"));
  ASSERT_TRUE(acceptBytes(matcher, std::string(20'000, '[')));
  for (int level = 1; level < 20'000; ++level)
    ASSERT_TRUE(acceptBytes(matcher, level % 2 == 0 ? "],1" : "],2")) << level;
  EXPECT_FALSE(matcher.mayEnd());
  EXPECT_TRUE(matcher.accept(']'));
  EXPECT_TRUE(matcher.mayEnd());
}

TEST_F(Grammars, ThreadsShareAVocabulary) {
  std::vector<std::jthread> threads(4);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] {
      Matcher matcher(schema(R"({"enum": [7, 8]})"));
      EXPECT_THAT(toy.allowed(matcher), ElementsAre('7', '8'));
    });
}

} // namespace
} // namespace ingot::test
