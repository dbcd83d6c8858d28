#include "runtime/text/unicode.h"
#include "tests/runtime/chat/call_syntaxes.h"

#include <gmock/gmock.h>

#include <random>

namespace ingot::test {
namespace {

using chat::CallSyntax;
using chat::Piece;
using chat::ReplyFormat;
using chat::ReplyParser;

std::string parsed(const ReplyFormat &format, const std::string &reply) {
  return spell(parseParts(format, {reply}));
}

std::string parsed(const CallSyntax &syntax, const std::string &reply) {
  return parsed(formatOf(syntax), reply);
}

const std::string kAdd = R"({"name": "add", "arguments": {"a": 1}})";
const std::string kNow = R"({"name": "now", "arguments": {}})";
const std::string kAddPieces = R"(call(add) arguments({"a": 1}))";
const std::string kBothPieces = kAddPieces + " call(now) arguments({})";

TEST(ReplyParser, PassesPlainTextAtOnce) {
  ReplyParser parser({}, 1);
  EXPECT_EQ(spell(parser.push(" <think> <tool \n")), "text( <think> <tool \n)");
  EXPECT_THAT(parser.finish(), testing::IsEmpty());
}

TEST(ReplyParser, SplitsOffThinking) {
  EXPECT_EQ(parsed(kHermes, "\n<think>\nhm\n\nso\n</think>\n\nYes.\n"),
            "reasoning(hm\n\nso) text(Yes.\n)");
  EXPECT_EQ(parsed(kHermes, "<think>\n\n</think>\n\nYes."), "text(Yes.)");
  EXPECT_EQ(parsed(kHermes, "<think>cut short </thi"), "reasoning(cut short </thi)");
  EXPECT_EQ(parsed(kHermes, " Say <think>a</think>"), "text( Say <think>a</think>)");
  EXPECT_EQ(parsed(kHermes, "<think><tool_call>" + kNow + "</think>"),
            "reasoning(<tool_call>" + kNow + ")");
  ReplyFormat opened = formatOf(kHermes);
  opened.startsInThinking = true;
  EXPECT_EQ(parsed(opened, "hm</think>Yes."), "reasoning(hm) text(Yes.)");
}

TEST(ReplyParser, ReadsEachConvention) {
  EXPECT_EQ(parsed(kHermes, "<think>hm</think>Wait.\n<tool_call>\n" + kAdd +
                                "\n</tool_call>\n<tool_call>\n" + kNow + "\n</tool_call>\n"),
            "reasoning(hm) text(Wait.) " + kBothPieces);
  EXPECT_EQ(parsed(kLlama, R"( {"name": "add", "parameters": {"a": 1}})"), kAddPieces);
  EXPECT_EQ(parsed(kLlama, R"(<|python_tag|>{"type": "function", "name": "add",
                              "parameters": {"a": 1}})"),
            kAddPieces);
  EXPECT_EQ(parsed(kMistral, "[TOOL_CALLS] [" + kAdd + ", " + kNow + "]"), kBothPieces);
  EXPECT_EQ(
      parsed(kMistralNamed, R"([TOOL_CALLS]add[CALL_ID]a1[ARGS]{"a": 1}[TOOL_CALLS]now[ARGS]{})"),
      kBothPieces);
  EXPECT_EQ(parsed(kGranite, "<|tool_call|>[" + kAdd + "," + kNow + "]"), kBothPieces);
  EXPECT_EQ(parsed(kGranite, "[" + kAdd + "] Done."), kAddPieces + " text( Done.)");
}

TEST(ReplyParser, ForgivesWhatLeavesNoDoubt) {
  for (const char *call : {R"({"arguments": {"a": 1}, "name": "add"})",
                           R"({"name": "add", "arguments": "{\"a\": 1}"})"})
    EXPECT_EQ(parsed(kHermes, std::string("<tool_call>") + call), kAddPieces);
  EXPECT_EQ(parsed(kHermes, R"(<tool_call>{"name": "now"}</tool_call>)"),
            "call(now) arguments({})");
  EXPECT_EQ(parsed(kHermes, R"(<tool_call>{"name":"add","arguments":{"s":"}\"</tool_call>"}})"),
            R"(call(add) arguments({"s": "}\"</tool_call>"}))");
}

TEST(ReplyParser, LeavesMalformedCallsAsText) {
  const std::vector<std::pair<CallSyntax, std::string>> replies = {
      {kHermes, "See \n<tool_call> tags"},
      {kHermes, R"(<tool_call>{"name": "other", "arguments": {}}</tool_call>)"},
      {kHermes, R"(<tool_call>{"name": "add", "arguments": {"a": 1} </tool_call> x)"},
      {kHermes, R"(<tool_call>{"name": "add", "arguments": {"a": 1,}}</tool_call>)"},
      {kHermes, R"(<tool_call>{"name": "add", "arguments": [1]}</tool_call>)"},
      {kHermes, R"(<tool_call>{"name": "add", "arguments": {"a": "é)"},
      {kHermes, "<tool_call>{\"a\": " + std::string(5000, '[') + std::string(5000, ']') + "}"},
      {kHermes, kAdd},
      {kLlama, R"({"name": "add", "age": 3})"},
      {kLlama, "<|python_tag|>print(1)"},
      {kMistral, "[TOOL_CALLS][]"},
      {kMistralNamed, "[TOOL_CALLS]other[ARGS]{}"},
      {kMistralNamed, "[TOOL_CALLS]add "},
      {kGranite, "[1, 2]"},
  };
  for (const auto &[syntax, reply] : replies)
    EXPECT_EQ(parsed(syntax, reply), "text(" + reply + ")");
  EXPECT_EQ(parsed(kHermes, "<tool_call>{oops <tool_call>" + kAdd),
            "text(<tool_call>{oops) " + kAddPieces);
  EXPECT_EQ(parsed(kMistral, "[TOOL_CALLS][" + kAdd + ", {oops}]"),
            kAddPieces + " text(, {oops}])");
}

TEST(ReplyParser, TakesOneCallWhereOnlyOneIsAllowed) {
  EXPECT_EQ(parsed(kLlama, kAdd + "<|python_tag|>" + kNow),
            kAddPieces + " text(<|python_tag|>" + kNow + ")");
}

TEST(ReplyParser, StreamsLongAndForcedArguments) {
  const std::string head = R"(<tool_call>{"name": "add", "arguments": )";
  const std::string begun = R"({"s":")" + std::string(300, 'x');
  ReplyParser parser(formatOf(kHermes), 1);
  EXPECT_THAT(parser.push(head + begun.substr(0, 100)), testing::IsEmpty());
  EXPECT_EQ(spell(parser.push(begun.substr(100))), "call(add) arguments(" + begun + ")");
  EXPECT_EQ(spell(parser.push(R"(y"}}</tool_call>)")), R"(arguments(y"}))");
  EXPECT_EQ(parsed(kHermes, head + begun + "\"oops"),
            "call(add) arguments(" + begun + "\") text(oops)");

  ReplyFormat forced = formatOf(kHermes);
  forced.callsAreForced = true;
  EXPECT_EQ(spell(ReplyParser(forced, 1).push(head + "{\"a")), "call(add) arguments({\"a)");
}

TEST(ReplyParser, NumbersCallsAndGivesEachAnId) {
  const std::string list = "[" + kAdd + "," + kNow + "]";
  ReplyParser parser(formatOf(kMistral), 7);
  const std::vector<Piece> pieces = parser.push("[TOOL_CALLS]" + list);
  ASSERT_EQ(pieces.size(), 4U);
  EXPECT_EQ(parser.callCount(), 2U);
  for (uint32_t i = 0; i < 4; ++i)
    EXPECT_EQ(pieces[i].callIndex, i / 2);
  EXPECT_PRED2(isAlphanumeric, pieces[0].callId, 9);
  EXPECT_NE(pieces[0].callId, pieces[2].callId);
  const std::string usual = ReplyParser(formatOf(kGranite), 7).push(list)[0].callId;
  EXPECT_EQ(usual.substr(0, 5), "call_");
  EXPECT_PRED2(isAlphanumeric, usual.substr(5), 24);
}

std::string randomReply(const CallSyntax &syntax, std::mt19937 &random) {
  const std::vector<std::string> fragments = {syntax.opener,
                                              syntax.opener,
                                              syntax.closer,
                                              syntax.opener + "[" + kAdd,
                                              "<think>",
                                              "</think>",
                                              kAdd,
                                              kNow,
                                              R"({"name": "add", "arguments": {"s": ")",
                                              std::string(260, '1'),
                                              "\"}}",
                                              syntax.opener + "add[ARGS]",
                                              "[CALL_ID]",
                                              "{}",
                                              "[",
                                              "]",
                                              ",",
                                              "\n",
                                              " ",
                                              "é😀",
                                              "\\"};
  std::string reply;
  for (size_t count = random() % 12; count > 0; --count) {
    const std::string &fragment = fragments[random() % fragments.size()];
    const std::string part = fragment.substr(0, random() % 8 == 0 ? random() % 9 : fragment.size());
    reply += part.substr(0, text::validUtf8Prefix(part));
  }
  return reply;
}

std::vector<std::string> cutAtRandom(std::string_view reply, std::mt19937 &random) {
  const size_t longest = 1 + random() % 12;
  std::vector<std::string> parts;
  for (size_t size = 0; !reply.empty(); reply.remove_prefix(size)) {
    size = text::validUtf8Prefix(reply.substr(0, random() % (longest + 4)));
    parts.emplace_back(reply.substr(0, size));
  }
  return parts;
}

TEST(ReplyParser, PiecesDoNotDependOnTheCutsAndNoTextIsLost) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): failures must repeat.
  for (const CallSyntax &syntax : {kHermes, kLlama, kMistral, kMistralNamed, kGranite}) {
    int withCalls = 0;
    for (int round = 0; round < 4000; ++round) {
      ReplyFormat format = formatOf(syntax);
      format.startsInThinking = random() % 8 == 0;
      format.callsAreForced = random() % 4 == 0;
      const std::string reply = randomReply(syntax, random);
      const std::vector<Piece> whole = parseParts(format, {reply});
      ASSERT_EQ(spell(parseParts(format, cutAtRandom(reply, random))), spell(whole)) << reply;

      const bool calls = std::ranges::count(whole, Piece::Kind::CallStart, &Piece::kind) > 0;
      withCalls += calls ? 1 : 0;
      if (!calls && !format.startsInThinking && !reply.empty() &&
          reply.find("<think>") == std::string::npos) {
        ASSERT_EQ(spell(whole), "text(" + reply + ")");
      }
    }
    EXPECT_GT(withCalls, 50) << syntax.opener;
  }
}

} // namespace
} // namespace ingot::test
