#include "runtime/chat/forced_call.h"
#include "tests/runtime/chat/call_syntaxes.h"
#include "tests/runtime/chat/chat_fixture.h"

#include <gmock/gmock.h>

#include <random>

namespace ingot::test {
namespace {

using chat::CallSyntax;

grammar::Grammar grammarOf(const CallSyntax &syntax, bool allowsSeveral) {
  static const grammar::Vocabulary vocabulary(chatTokenizer().tokenizer);
  const chat::ForcedCall call = {
      {{"add", R"({"type": "object", "properties": {"a": {"enum": [1, 2]}}, "required": ["a"],
                   "additionalProperties": false})"},
       {"now", R"({"type": "object", "properties": {}, "additionalProperties": false})", 1}},
      allowsSeveral};
  return {chat::forcedCallPattern(call, syntax), vocabulary};
}

bool accepts(const grammar::Grammar &grammar, const std::string &reply) {
  grammar::Matcher matcher(grammar);
  return std::ranges::all_of(chatTokenizer().tokenizer.encode(reply, false),
                             [&](int32_t id) { return matcher.accept(id); }) &&
         matcher.mayEnd();
}

/// The tokens' texts.
std::vector<std::string> walk(const grammar::Grammar &grammar, std::mt19937 &random) {
  const Tokenizer &tokenizer = chatTokenizer().tokenizer;
  grammar::Matcher matcher(grammar);
  std::vector<uint32_t> mask(grammar::maskWords(tokenizer.size()));
  std::vector<std::string> parts;
  while (matcher.fillMask(mask) && (!matcher.mayEnd() || random() % 2 == 0)) {
    auto id = static_cast<int32_t>(random() % tokenizer.size());
    while (!grammar::isAllowed(mask, id))
      id = (id + 1) % tokenizer.size();
    matcher.accept(id);
    parts.emplace_back(tokenizer.tokenBytes(id));
  }
  EXPECT_TRUE(matcher.mayEnd());
  return parts;
}

TEST(ForcedCall, AllowsWhatModelsWrite) {
  const std::string add = R"({"name": "add", "arguments": {"a": 1}})";
  const std::string hermes = "<tool_call>\n" + add + "\n</tool_call>";
  EXPECT_TRUE(accepts(grammarOf(kHermes, true), "\n\n" + hermes + "\n" + hermes));
  EXPECT_FALSE(accepts(grammarOf(kHermes, false), hermes + "\n" + hermes));
  EXPECT_FALSE(accepts(grammarOf(kHermes, true), "Sure. " + hermes));
  const std::string now = R"({"name": "now", "parameters": {}})";
  EXPECT_TRUE(accepts(grammarOf(kLlama, false), now));
  EXPECT_TRUE(accepts(grammarOf(kLlama, true), now + "<|python_tag|>" + now));
  EXPECT_FALSE(accepts(grammarOf(kLlama, true), now + now));
  EXPECT_FALSE(accepts(grammarOf(kLlama, false), R"({"name": "add", "parameters": {}})"));
  EXPECT_TRUE(accepts(grammarOf(kMistral, true), "[TOOL_CALLS][" + add + ", " + add + "]"));
  EXPECT_TRUE(accepts(grammarOf(kMistral, true), "[TOOL_CALLS] [" + add + "]"));
  EXPECT_TRUE(accepts(grammarOf(kGranite, true), "<|tool_call|>[" + add + "]"));
}

TEST(ForcedCall, WhateverItAllowsIsReadAsCallsAlone) {
  const CallSyntax plainJson = {.argumentsKey = "arguments", .openerOptional = true};
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): failures must repeat.
  for (const CallSyntax &syntax : {kHermes, kLlama, kMistral, kMistralNamed, kGranite, plainJson}) {
    const grammar::Grammar grammar =
        grammarOf(syntax, !syntax.singleCall && !syntax.opener.empty());
    chat::ReplyFormat format = formatOf(syntax);
    format.callsAreForced = true;
    for (int round = 0; round < 20; ++round) {
      const std::vector<chat::Piece> pieces = parseParts(format, walk(grammar, random));
      ASSERT_TRUE(!pieces.empty() && pieces.size() % 2 == 0) << spell(pieces);
      for (size_t i = 0; i < pieces.size(); i += 2) {
        std::string call = spell({pieces[i], pieces[i + 1]});
        std::erase_if(call, [](char c) { return c <= ' '; });
        EXPECT_THAT(call,
                    testing::AnyOf(R"(call(add)arguments({"a":1}))",
                                   R"(call(add)arguments({"a":2}))", "call(now)arguments({})"));
      }
    }
  }
}

} // namespace
} // namespace ingot::test
