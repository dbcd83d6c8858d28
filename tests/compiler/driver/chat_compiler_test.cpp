#include "compiler/driver/chat_metadata.h"
#include "compiler/driver/sampling_defaults.h"
#include "tests/runtime/chat/chat_fixture.h"
#include "tests/support/errors.h"

namespace ingot::test {
namespace {

using testing::ElementsAre;

/// A template that writes `calls` for a message with tool calls, and ends each turn with `end`.
std::string templateOf(const std::string &calls, const std::string &end = "<|end|>") {
  return "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% if m.tool_calls %}"
         "{% set calls = m.tool_calls | map(attribute='function') | list %}" +
         calls + "{% endif %}" + end +
         "{% endfor %}{% if add_generation_prompt %}[assistant]{% endif %}";
}

std::string forEachCall(const std::string &text) {
  return "{% for c in calls %}" + text + "{% endfor %}";
}

class ChatCompiler : public testing::Test {
protected:
  ChatCompiler() { folder.write("config.json", "{}"); }

  fb::PlanT compile(const std::string &choice = "") const {
    fb::PlanT plan;
    plan.model = std::make_unique<fb::ModelT>();
    plan.model->vocab_size = chatTokenizer().tokenizer.size();
    plan.model->end_of_text_ids = {1};
    addChat({choice, folder.path(), folder.path(), chatTokenizer().buffer}, plan);
    return plan;
  }

  fb::PlanT compileSource(const std::string &source) const {
    folder.write("chat_template.jinja", source);
    return compile();
  }

  /// "NAME=TEXT" for each.
  std::vector<std::string> specialTokens() const {
    const fb::PlanT plan = compileSource(templateOf(""));
    std::vector<std::string> result;
    result.reserve(plan.chat->special_tokens.size());
    for (const auto &token : plan.chat->special_tokens)
      result.push_back(token->name + "=" + token->text);
    return result;
  }

  std::unique_ptr<fb::SamplingDefaultsT> sampling(const std::string &config) const {
    folder.write("generation_config.json", config);
    return readSamplingDefaults(folder.path());
  }

  ScratchFolder folder;
};

TEST_F(ChatCompiler, TakesTheFirstTemplateThatThereIs) {
  const std::string echo = "{{ messages[0].content }}";
  EXPECT_EQ(compile().chat, nullptr);
  folder.write("tokenizer_config.json", R"({"chat_template": "1)" + echo + "\"}");
  EXPECT_EQ(compile().chat->default_template, "1" + echo);
  const auto json = folder.write("chat_template.json", R"({"chat_template": "2)" + echo + "\"}");
  EXPECT_EQ(compile().chat->default_template, "2" + echo);
  EXPECT_EQ(compileSource("3" + echo).chat->default_template, "3" + echo);
  EXPECT_EQ(compile(folder.write("mine.txt", "4" + echo)).chat->origin, "mine.txt");
  EXPECT_EQ(compile(json).chat->default_template, "2" + echo);
  EXPECT_EQ(compile("none").chat, nullptr);
}

TEST_F(ChatCompiler, TakesNamedTemplates) {
  folder.write("tokenizer_config.json", R"({"chat_template": [{"name": "rag", "template": "{%"},
      {"name": "tool_use", "template": "{{ tools[0] }}"},
      {"name": "default", "template": "{{ messages }}"}]})");
  EXPECT_EQ(compile().chat->default_template, "{{ messages }}");
  EXPECT_EQ(compile().chat->tool_template, "{{ tools[0] }}");
  folder.write("tokenizer_config.json", R"({"chat_template": [{"name": "rag", "template": ""}]})");
  EXPECT_THAT([&] { compile(); }, isRefused("with one named \"default\""));

  std::filesystem::create_directory(folder.path() / "additional_chat_templates");
  folder.write("additional_chat_templates/tool_use.jinja", "{{ tools }}");
  EXPECT_EQ(compileSource("{{ messages }}").chat->tool_template, "{{ tools }}");
}

TEST_F(ChatCompiler, RefusesWhatWouldNotServe) {
  const auto refusal = [&](const std::string &source) {
    return [this, source] { compileSource(source); };
  };
  EXPECT_THAT(refusal("\n{% if false %}{{ 1 | nonesuch }}{% endif %}"),
              isRefused("chat_template.jinja: the chat template is not valid: line 2: there is no "
                        "filter named 'nonesuch'. Give another template with --chat-template FILE, "
                        "or compile without chat with --chat-template none."));
  EXPECT_THAT(refusal("{{ a.b }}"), isRefused("fail at line 1: 'a' is undefined"));
  EXPECT_THAT(refusal("{{ raise_exception('Never') }}"), isRefused("chat template: Never"));
  EXPECT_THAT(refusal(""), isRefused("an empty prompt"));
  EXPECT_THAT(refusal("version https://git-lfs.github.com/spec/v1"), isRefused("Git LFS pointer"));
  EXPECT_THAT([&] { compile("absent.jinja"); }, isRefused("absent.jinja does not exist"));
  fb::PlanT plan;
  EXPECT_THAT([&] { addChat({"any.jinja", {}, {}, {}}, plan); },
              failsWith(ErrorKind::Usage, "needs a tokenizer"));
}

TEST_F(ChatCompiler, AcceptsTemplatesThatNeedASystemMessageOrTools) {
  EXPECT_NE(compileSource("{{ messages[1].content }}").chat, nullptr);
  EXPECT_NE(compileSource("{{ tools | length }}{{ messages }}").chat, nullptr);
}

TEST_F(ChatCompiler, ReadsSpecialTokens) {
  folder.write("config.json", R"({"bos_token_id": 0, "eos_token_id": 1})");
  EXPECT_THAT(specialTokens(), ElementsAre("bos_token=<|begin|>", "eos_token=<|end|>"));
  const std::string config = R"({"bos_token": null, "eos_token": {"content": "A"},
      "add_bos_token": true, "extra_special_tokens": {"image_token": "I"})";
  folder.write("tokenizer_config.json", config + "}");
  EXPECT_THAT(specialTokens(), ElementsAre("eos_token=A", "image_token=I"));
  folder.write("special_tokens_map.json", R"({"eos_token": "B"})");
  EXPECT_THAT(specialTokens(), ElementsAre("eos_token=B", "image_token=I"));
  folder.write("tokenizer_config.json", config + R"(, "added_tokens_decoder": {}})");
  EXPECT_THAT(specialTokens(), ElementsAre("eos_token=A", "image_token=I"));
}

TEST_F(ChatCompiler, EndsGenerationWhereTheTemplateEndsATurn) {
  EXPECT_THAT(compileSource(templateOf("", "<|turn|>\n")).model->end_of_text_ids,
              ElementsAre(1, chatTokenizer().idOf("<|turn|>")));
  EXPECT_THAT(compileSource(templateOf("")).model->end_of_text_ids, ElementsAre(1));
  EXPECT_THAT(compileSource(templateOf("", "END<|turn|>")).model->end_of_text_ids, ElementsAre(1));
}

TEST_F(ChatCompiler, DetectsToolConventions) {
  const auto detected = [&](const std::string &source) {
    const fb::PlanT plan = compileSource(source);
    const fb::ToolConventionT *tools = plan.chat->tools.get();
    return !tools ? "none"
                  : fmt::format("{}{}({}){}", tools->name, tools->id_marker, tools->padding,
                                tools->single_call ? " single" : "");
  };
  const std::string arguments = "{{ c.arguments | tojson }}";
  EXPECT_EQ(detected(templateOf(forEachCall("<tool_call>\n{{ c | tojson }}\n</tool_call>"))),
            "hermes(\n)");
  EXPECT_EQ(detected(templateOf("[TOOL_CALLS] {{ calls | tojson }}")), "mistral( )");
  EXPECT_EQ(detected(templateOf(forEachCall("[TOOL_CALLS]{{ c.name }}[ARGS]" + arguments))),
            "mistral-named()");
  EXPECT_EQ(
      detected(templateOf(forEachCall("[TOOL_CALLS]{{ c.name }}[CALL_ID]1[ARGS]" + arguments))),
      "mistral-named[CALL_ID]()");
  EXPECT_EQ(
      detected(templateOf("{% set (c,) = calls %}{{ {'name': c.name, 'parameters': c.arguments}"
                          " | tojson }}")),
      "llama3() single");
  EXPECT_EQ(detected("Start calls with <|tool_call|>." + templateOf("")), "granite()");

  EXPECT_EQ(detected(templateOf("")), "none");
  // The same markers around something else than JSON.
  EXPECT_EQ(detected(templateOf(forEachCall("<tool_call>{{ c.name }}: " + arguments))), "none");
}

TEST_F(ChatCompiler, DetectsThinking) {
  EXPECT_EQ(compileSource(templateOf("")).chat->thinking, nullptr);
  EXPECT_EQ(compileSource("{{ messages[0].content.split('</think>') }}").chat->thinking->opener,
            "<think>");
  EXPECT_EQ(compileSource(templateOf("") + "[THINK]").chat->thinking->closer, "[/THINK]");
}

TEST_F(ChatCompiler, ReadsSamplingDefaults) {
  EXPECT_EQ(readSamplingDefaults(folder.path()), nullptr);
  EXPECT_EQ(sampling(R"({"eos_token_id": 1, "top_k": null})"), nullptr);
  fb::SamplingDefaultsT expected;
  expected.do_sample = false;
  expected.temperature = 0.0F;
  expected.top_k = 20;
  expected.top_p = 0.95F;
  expected.min_p = 0.5F;
  expected.repetition_penalty = 1.05F;
  expected.max_new_tokens = 2048;
  EXPECT_EQ(*sampling(R"({"do_sample": false, "temperature": 0, "top_k": 20.0, "top_p": 0.95,
                          "min_p": 0.5, "repetition_penalty": 1.05, "max_new_tokens": 2048})"),
            expected);
  EXPECT_EQ(sampling(R"({"top_k": -1})")->top_k, 0U);
  EXPECT_EQ(sampling(R"({"top_p": 0})")->top_k, 1U);
  for (const auto &[key, value] : {std::pair{"do_sample", "1"},
                                   {"temperature", "-1"},
                                   {"temperature", "1e+300"},
                                   {"top_k", "1.5"},
                                   {"top_p", "\"1\""},
                                   {"repetition_penalty", "0"},
                                   {"max_new_tokens", "0"}})
    EXPECT_THAT([&] { sampling(fmt::format(R"({{"{}": {}}})", key, value)); },
                isRefused(fmt::format("generation_config.json: {} is {}, but must", key, value)));
}

} // namespace
} // namespace ingot::test
