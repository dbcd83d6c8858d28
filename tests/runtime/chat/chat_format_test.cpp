#include "tests/runtime/chat/call_syntaxes.h"
#include "tests/runtime/chat/chat_fixture.h"
#include "tests/support/errors.h"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::string kHello = R"("messages": [{"role": "user", "content": "Hi"}])";
const std::string kTools = kHello + R"(, "tools": [
    {"type": "function", "function": {"name": "add", "parameters": {"properties": {"z": {}, "a": {}}}}},
    {"type": "function", "function": {"name": "now"}}])";

class ChatFormatTest : public testing::Test {
protected:
  ChatFormatTest() {
    chat.default_template = "{{ messages | tojson }}";
    chat.special_tokens.push_back(std::make_unique<fb::NamedTokenT>());
    chat.special_tokens[0]->name = "bos_token";
    chat.special_tokens[0]->text = "<|begin|>";
  }

  void useMistralCalls() {
    chat.tools = std::make_unique<fb::ToolConventionT>();
    chat.tools->opener = "[TOOL_CALLS]";
    chat.tools->id_length = 9;
  }

  chat::Prompt render(const std::string &fields) const {
    return renderWith(chat, "{" + fields + "}");
  }

  /// One message, as the template sees it.
  std::string seen(const std::string &message) const {
    const std::string list = render(R"("messages": [)" + message + "]").text;
    return list.substr(1, list.size() - 2);
  }

  void expectRefused(const std::string &fields, const std::string &start) const {
    EXPECT_THAT([&] { render(fields); }, testing::ThrowsMessage<Error>(testing::StartsWith(start)));
  }

  fb::ChatT chat;
};

TEST_F(ChatFormatTest, DoesNotDoubleBos) {
  const Tokenizer &tokenizer = chatTokenizer().tokenizer;
  ASSERT_EQ(tokenizer.encode("Hi", true).at(0), 0);
  chat.default_template = "{{ bos_token }}{{ messages[0].content }}";
  const chat::Prompt prompt = render(kHello);
  EXPECT_EQ(prompt.text, "<|begin|>Hi");
  EXPECT_EQ(prompt.ids, tokenizer.encode("Hi", true));
}

TEST_F(ChatFormatTest, GivesContentAsAString) {
  EXPECT_EQ(seen(R"({"role": "user"})"), R"({"role": "user", "content": ""})");
  EXPECT_EQ(seen(R"({"role": "assistant", "content": null, "name": null, "tool_calls": []})"),
            R"({"role": "assistant", "content": ""})");
  EXPECT_EQ(seen(R"({"content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}],
                     "role": "user", "name": "Zoë"})"),
            R"({"content": "a\nb", "role": "user", "name": "Zoë"})");
}

TEST_F(ChatFormatTest, GivesArgumentsAsObjectsInTheirOrder) {
  chat.default_template = "[{{ messages[0].tool_calls[0].function.arguments }}]";
  const auto arguments = [&](const std::string &value) {
    return seen(R"({"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": )" +
                value + "}}]}");
  };
  EXPECT_EQ(arguments(R"("{\"z\": 1.0, \"a\": null}")"), "{'z': 1.0, 'a': None}");
  EXPECT_EQ(arguments(R"({"z": 1, "a": 2})"), "{'z': 1, 'a': 2}");
  EXPECT_EQ(arguments(R"("")"), "{}");
  const std::string field = "messages[0].tool_calls[0].function.arguments";
  EXPECT_THAT([&] { arguments(R"("{oops")"); }, isRefused(field + " is not valid JSON"));
  EXPECT_THAT([&] { arguments(R"("[1]")"); }, isRefused(field + R"( is "[1]", but must be)"));
}

TEST_F(ChatFormatTest, SpeaksTheTemplatesNamesForRolesAndReasoning) {
  EXPECT_EQ(seen(R"({"role": "developer", "content": "", "reasoning": "r"})"),
            R"({"role": "system", "content": "", "reasoning": "r", "reasoning_content": "r", )"
            R"("thinking": "r"})");
  chat.default_template = "[{{ messages[0].role == 'developer' }}]";
  EXPECT_EQ(seen(R"({"role": "developer"})"), "True");
}

TEST_F(ChatFormatTest, FitsForeignCallIdsToTheTemplate) {
  useMistralCalls();
  chat.default_template = "{{ messages[0].tool_calls | join(' ', 'id') }} "
                          "{{ messages[1].tool_call_id == messages[0].tool_calls[0].id }}";
  const std::string text = render(R"("messages": [{"role": "assistant", "tool_calls": [
                          {"id": "call_1", "function": {"name": "f"}},
                          {"id": "abcDEF123", "function": {"name": "f"}}]},
                        {"role": "tool", "tool_call_id": "call_1"}])")
                               .text;
  EXPECT_PRED2(isAlphanumeric, text.substr(0, 9), 9);
  EXPECT_EQ(text.substr(9), " abcDEF123 True");
}

TEST_F(ChatFormatTest, PassesVariablesOn) {
  chat.default_template = "{{ bos_token }} {{ x }} {{ tools }} {{ documents }} "
                          "{{ add_generation_prompt }}";
  EXPECT_EQ(render(kHello + R"(, "tools": [], "chat_template_kwargs": null)").text,
            "<|begin|>  None None True");
  EXPECT_EQ(render(kHello + R"(, "chat_template_kwargs": {"x": [false], "bos_token": "B"},
                               "documents": [{}], "add_generation_prompt": false)")
                .text,
            "B [False] None [{}] False");
}

TEST_F(ChatFormatTest, ContinuesTheFinalMessage) {
  const std::string request =
      R"("messages": [{"role": "assistant", "content": "So, "}], "continue_final_message": true)";
  chat.default_template = "<{{ messages[0].content }}>{{ add_generation_prompt }}";
  EXPECT_EQ(render(request).text, "<So, ");
  expectRefused(request + R"(, "add_generation_prompt": true)", "add_generation_prompt is true");
  chat.default_template = "<{{ messages[0].content | trim }}>";
  EXPECT_EQ(render(request).text, "<So,");
  chat.default_template = "nothing";
  expectRefused(request, "continue_final_message is true, but");
}

TEST_F(ChatFormatTest, KnowsWhetherTheReplyThinks) {
  chat.thinking = std::make_unique<fb::ThinkingT>();
  chat.thinking->opener = "<think>";
  chat.thinking->closer = "</think>";
  chat.default_template = "{{ messages[0].content }}|{{ tail }}";
  const auto state = [&](const std::string &content, const std::string &tail, bool continues) {
    const chat::ReplyFormat reply =
        render(fmt::format(R"("messages": [{{"role": "user", "content": "{}"}}],
                 "chat_template_kwargs": {{"tail": "{}"}}, "continue_final_message": {})",
                           content, tail, continues))
            .reply;
    if (reply.thinkingCloser.empty())
      return "never";
    return reply.startsInThinking ? "already" : "maybe";
  };
  EXPECT_STREQ(state("what is <think>", "", false), "maybe");
  EXPECT_STREQ(state("Hi", "<think>\\n", false), "already");
  EXPECT_STREQ(state("Hi", "<think></think>\\n", false), "never");
  EXPECT_STREQ(state("<think>So", "", true), "already");
  EXPECT_STREQ(state("<think>So</think>Yes", "", true), "never");
}

TEST_F(ChatFormatTest, FollowsToolChoice) {
  useMistralCalls();
  chat.default_template = "plain {{ tools }}";
  chat.tool_template = "{{ tools | length }} tools";
  const chat::Prompt automatic = render(kTools);
  EXPECT_EQ(automatic.text, "2 tools");
  EXPECT_THAT(automatic.reply.toolNames, ElementsAre("add", "now"));
  EXPECT_THAT(automatic.reply.markerIds, ElementsAre(chatTokenizer().idOf("[TOOL_CALLS]")));
  EXPECT_FALSE(automatic.forcedCall);
  EXPECT_EQ(automatic.possibleCall->tools.size(), 2U);

  const chat::Prompt none = render(kTools + R"(, "tool_choice": "none")");
  EXPECT_EQ(none.text, "plain None");
  EXPECT_THAT(none.reply.toolNames, IsEmpty());
  EXPECT_THAT(none.reply.markerIds, IsEmpty());

  const std::string required = kTools + R"(, "tool_choice": "required")";
  const chat::ForcedCall any = *render(required).forcedCall;
  EXPECT_TRUE(any.allowsSeveral);
  EXPECT_EQ(any.tools.at(0).parameters, R"({"properties": {"z": {}, "a": {}}, "type": "object"})");
  EXPECT_FALSE(render(required + R"(, "parallel_tool_calls": false)").forcedCall->allowsSeveral);

  const chat::Prompt named = render(kTools + R"(, "tool_choice": {"function": {"name": "now"}})");
  EXPECT_EQ(named.text, "2 tools");
  EXPECT_EQ(named.forcedCall->tools.at(0).index, 1U);
  EXPECT_FALSE(named.forcedCall->allowsSeveral);
}

TEST_F(ChatFormatTest, CanForceACallWithoutAConvention) {
  EXPECT_THAT(render(kTools).reply.toolNames, IsEmpty());
  const chat::Prompt prompt = render(kTools + R"(, "tool_choice": "required")");
  EXPECT_THAT(prompt.reply.toolNames, ElementsAre("add", "now"));
  EXPECT_TRUE(prompt.reply.calls.openerOptional);
  EXPECT_FALSE(prompt.ignoresTools);
  EXPECT_TRUE(render(kTools).ignoresTools);
}

TEST_F(ChatFormatTest, RefusalsStartWithTheField) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "messages is missing, but must be"},
      {R"("messages": [])", "messages is [], but must be a list of at least one"},
      {R"("messages": ["Hi"])", R"(messages[0] is "Hi", but must be an object)"},
      {R"("messages": [{"role": "a"}, {"role": 7}])",
       "messages[1].role is 7, but must be a string"},
      {R"("messages": [{"role": "a", "content": {}}])", "messages[0].content is {}"},
      {R"("messages": [{"role": "a", "content": [{"type": "image_url"}]}])",
       R"(messages[0].content[0].type is "image_url")"},
      {R"("messages": [{"role": "a", "tool_calls": [{}]}])",
       "messages[0].tool_calls[0].function is"},
      {kHello + R"(, "tools": [{"type": "search"}])", R"(tools[0].type is "search")"},
      {kHello + R"(, "tools": [{"function": {"name": "a"}}, {"function": {"name": "a"}}])",
       "tools[1].function.name is"},
      {kHello + R"(, "tool_choice": "required")", "tool_choice is"},
      {kTools + R"(, "tool_choice": "any")", R"(tool_choice is "any")"},
      {kTools + R"(, "tool_choice": {"function": {"name": "x"}})", "tool_choice.function.name is"},
      {kHello + R"(, "chat_template_kwargs": 1)", "chat_template_kwargs is 1"},
      {kHello + R"(, "chat_template_kwargs": {"messages": 1})", "chat_template_kwargs.messages is"},
      {kHello + R"(, "add_generation_prompt": "no")", "add_generation_prompt is"},
      {"oops", "the request is not valid JSON"},
      {"\"a\": " + std::string(9999, '['), "the request nests deeper"},
  };
  for (const auto &[fields, start] : cases)
    expectRefused(fields, start);

  chat.default_template = "{{ raise_exception('Roles must alternate') }}";
  expectRefused(kHello, "messages are refused by the chat template: Roles must alternate");
  chat.default_template = "\n{{ messages[1].role }}";
  expectRefused(kHello, "messages make the chat template fail at line 2: list object has no");
  chat.default_template = "{{ nothing }}";
  expectRefused(kHello, "messages give an empty prompt");
}

} // namespace
} // namespace ingot::test
