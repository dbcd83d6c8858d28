#include "tests/runtime/api/toy_api.h"

#include "runtime/text/tokenizer_compiler.h"

namespace ingot::test {
namespace {

constexpr const char *kTokenizer = R"({
  "added_tokens": [
    {"id": 0, "content": "<s>", "special": true, "normalized": false},
    {"id": 1, "content": "</s>", "special": true, "normalized": false},
    {"id": 8, "content": "<think>", "special": true, "normalized": false},
    {"id": 9, "content": "</think>", "special": true, "normalized": false}],
  "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "use_regex": false},
  "post_processor": {"type": "TemplateProcessing",
    "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
    "special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}}},
  "decoder": {"type": "ByteLevel"},
  "model": {"type": "BPE", "merges": [], "vocab":
    {"<s>": 0, "</s>": 1, "a": 2, "b": 3, "{": 4, "}": 5, "Ã": 6, "©": 7}}})";

constexpr const char *kTemplate =
    "{{ bos_token }}{% for message in messages %}"
    "{% if message.role != 'user' %}{{ raise_exception('only users speak here') }}{% endif %}"
    "{{ message.content }}{% endfor %}{% if open %}<think>{% endif %}";

} // namespace

Outcome readToEnd(api::Stream &stream) {
  Outcome outcome;
  do {
    outcome.last = stream.next();
    const ingot_event &event = outcome.last;
    outcome.lastText = api::view(event.text);
    outcome.types.push_back(event.type);
    if (event.type == INGOT_EVENT_PROMPT_TOKEN)
      outcome.promptTokens.push_back(event.token);
    if (event.type == INGOT_EVENT_TOKEN) {
      outcome.ids.push_back(event.token.id);
      outcome.logprobs.push_back(event.token.logprob);
      outcome.tops.emplace_back(event.top, event.top + event.top_count);
    }
    if (event.type == INGOT_EVENT_TEXT)
      outcome.text += outcome.pieces.emplace_back(outcome.lastText);
    if (event.type == INGOT_EVENT_REASONING)
      outcome.reasoning += outcome.lastText;
  } while (!api::isLast(outcome.last));
  return outcome;
}

api::Request saying(const std::vector<int32_t> &tokens, int64_t maxTokens) {
  api::Request request{.prompt = "ab", .temperature = 0, .maxTokens = maxTokens};
  // The biases cancel the model's own liking, and put the tokens closer together than the penalty.
  request.frequencyPenalty = 2;
  float lead = 100;
  for (const int32_t token : tokens) {
    request.logitBias.push_back({token, lead - static_cast<float>(token)});
    lead -= 0.125F;
  }
  return request;
}

Pause::Pause(api::Engine &engine) {
  stream_ = engine.submit(saying({A, B}, 30), [this] {
    if (std::exchange(hasPaused_, true))
      return;
    reached_.set_value();
    released_.get_future().wait();
  });
  reached_.get_future().wait();
}

void Pause::release() {
  if (!std::exchange(hasReleased_, true))
    released_.set_value();
}

ApiTest::ApiTest() {
  options.threads = 1;
  toy.code = contentOf(TOY_KERNELS);
  toy.folder.write("tokenizer.json", kTokenizer);
  const std::vector<uint8_t> tokenizer = compileTokenizer(toy.folder.path());
  toy.tokenizer.assign(tokenizer.begin(), tokenizer.end());
  toy.metadata.model->end_of_text_ids = {Eos};

  fb::ChatT &chat = *(toy.metadata.chat = std::make_unique<fb::ChatT>());
  chat.default_template = kTemplate;
  chat.origin = "the test";
  fb::NamedTokenT &bos = addTo(chat.special_tokens);
  bos.name = "bos_token";
  bos.text = "<s>";
  chat.thinking = std::make_unique<fb::ThinkingT>();
  chat.thinking->opener = "<think>";
  chat.thinking->closer = "</think>";
}

api::Plan &ApiTest::plan() { return plan_ ? *plan_ : plan_.emplace(toy.write()); }

api::Engine &ApiTest::engine() { return engine_ ? *engine_ : engine_.emplace(plan(), options); }

Outcome ApiTest::answer(const api::Request &request) {
  api::Stream stream = engine().submit(request);
  return readToEnd(stream);
}

} // namespace ingot::test
