#include "tools/server/openai/unsupported_fields.h"

#include "tools/server/openai/request_error.h"

#include <span>

namespace ingot::openai {
namespace {

struct Unsupported {
  const char *key;
  /// As JSON, the one value that asks for nothing.
  const char *neutral = "null";
  const char *remedy = "Leave it out";
};

constexpr Unsupported kEverywhere[] = {
    {"allowed_token_ids", "null", "Use logit_bias"},
    {"bad_words", "[]", "Use logit_bias"},
    {"cache_salt", "null", "Start the server with --no-enable-prefix-caching"},
    {"chat_template", "null", "Start the server with --chat-template"},
    {"guided_choice", "null", "Use response_format with an enum"},
    {"guided_grammar", "null", "Use response_format"},
    {"guided_regex", "null", "Use response_format"},
    {"guided_whitespace_pattern"},
    {"kv_transfer_params"},
    {"length_penalty", "1"},
    {"logits_processors", "[]"},
    {"logprob_token_ids"},
    {"priority", "0"},
    {"prompt_embeds"},
    {"prompt_logprobs", "null", "Use echo and logprobs in /v1/completions"},
    {"repetition_detection"},
    {"structural_tag"},
    {"suffix", R"("")", "Write the model's fill-in-the-middle tokens in the prompt"},
    {"thinking_token_budget", "null", "Use max_tokens"},
    {"truncate_prompt_tokens", "null", "Shorten the prompt; /tokenize counts its tokens"},
    {"use_beam_search", "false"},
    {"watermarking", "false"},
};

constexpr Unsupported kInChats[] = {
    {"add_special_tokens", "false", "The chat template writes them"},
    {"audio"},
    {"echo", "false", "Use /v1/completions"},
    {"function_call", R"("none")", "Use tool_choice"},
    {"functions", "[]", "Use tools"},
    {"include_reasoning", "true"},
    {"modalities", R"(["text"])"},
    {"moderation"},
    {"reasoning_effort", "null", "Pass what the model's template reads in chat_template_kwargs"},
    {"store", "false"},
    {"verbosity", R"("medium")"},
    {"web_search_options"},
};

constexpr Unsupported kInCompletions[] = {
    {"messages", "null", "Use /v1/chat/completions"},
    {"tools", "[]", "Use /v1/chat/completions"},
    {"top_logprobs", "null", "Give the number in logprobs"},
};

void rejectAny(const Fields &body, std::span<const Unsupported> fields) {
  for (const Unsupported &field : fields)
    if (const Json *value = body.find(field.key); value && *value != Json::parse(field.neutral))
      throw RequestError(400,
                         fmt::format("{} is {}, which is not supported here. {}.", field.key,
                                     describe(*value), field.remedy),
                         field.key, "unsupported_parameter");
}

} // namespace

void rejectUnsupportedFields(const Fields &body, bool isChat) {
  rejectAny(body, kEverywhere);
  if (isChat)
    rejectAny(body, kInChats);
  else
    rejectAny(body, kInCompletions);
}

} // namespace ingot::openai
