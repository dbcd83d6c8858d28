#include "tools/server/openai/choice.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>

namespace ingot::openai {
namespace {

bool isValidUtf8(std::string_view text) {
  for (utf8proc_int32_t character = 0; !text.empty();) {
    const utf8proc_ssize_t size = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t *>(text.data()), std::ssize(text), &character);
    if (size < 0)
      return false;
    text.remove_prefix(size);
  }
  return true;
}

std::string nameById(int32_t id) { return fmt::format("token_id:{}", id); }

OrderedJson logprobOf(ingot_token token) {
  // JSON has no infinity, and this is what OpenAI writes for it.
  constexpr float kImpossible = -9999;
  return std::isnan(token.logprob) ? OrderedJson()
                                   : OrderedJson(std::max(token.logprob, kImpossible));
}

class ChoiceWriter {
public:
  ChoiceWriter(const Choice &choice, const Job &job, const api::Plan &plan)
      : choice_(choice), unsent_(choice.unsent), job_(job), plan_(plan) {}

  OrderedJson write(size_t index) const {
    const bool isChat = job_.endpoint == Endpoint::Chat;
    OrderedJson result = {{"index", index}};
    if (!isChat)
      result["text"] = unsent_.text;
    else if (job_.stream)
      result["delta"] = delta();
    else
      result["message"] = message();
    if (!job_.settings.logprobs || (job_.stream && unsent_.scores.empty()))
      result["logprobs"] = nullptr;
    else
      result["logprobs"] = isChat ? chatLogprobs() : completionLogprobs();
    result["finish_reason"] = finishReason();
    if (choice_.finish != INGOT_FINISH_NONE)
      result["stop_reason"] = stopReason();
    if (job_.returnsTokenIds)
      result["token_ids"] = unsent_.generatedIds;
    if (job_.returnsTokenIds && !isChat && !choice_.hasSentChunk)
      result["prompt_token_ids"] = choice_.promptIds;
    return result;
  }

private:
  OrderedJson message() const {
    const bool saysNothing = unsent_.text.empty() && !unsent_.calls.empty();
    OrderedJson result = {{"role", "assistant"},
                          {"content", saysNothing ? OrderedJson() : OrderedJson(unsent_.text)}};
    addReasoningAndCalls(result);
    return result;
  }

  OrderedJson delta() const {
    OrderedJson result = OrderedJson::object();
    if (!choice_.hasSentChunk)
      result["role"] = "assistant";
    if (!choice_.hasSentChunk || !unsent_.text.empty())
      result["content"] = unsent_.text;
    addReasoningAndCalls(result);
    return result;
  }

  void addReasoningAndCalls(OrderedJson &message) const {
    if (!unsent_.reasoning.empty())
      message["reasoning_content"] = unsent_.reasoning;
    for (const ToolCall &call : unsent_.calls) {
      OrderedJson &entry = message["tool_calls"].emplace_back();
      if (job_.stream)
        entry["index"] = call.index;
      if (!call.name.empty()) {
        entry["id"] = call.id;
        entry["type"] = "function";
        entry["function"]["name"] = call.name;
      }
      entry["function"]["arguments"] = call.arguments;
    }
  }

  std::string nameOf(ingot_token token) const {
    return job_.namesTokensById ? nameById(token.id) : nameOfToken(plan_, token.id);
  }

  OrderedJson chatToken(ingot_token token) const {
    const std::string_view bytes = bytesOfToken(plan_, token.id);
    return {{"token", nameOf(token)},
            {"logprob", logprobOf(token)},
            {"bytes", std::vector<uint8_t>(bytes.begin(), bytes.end())}};
  }

  OrderedJson chatLogprobs() const {
    OrderedJson content = OrderedJson::array();
    for (const ScoredToken &scored : unsent_.scores) {
      OrderedJson &top = content.emplace_back(chatToken(scored.token))["top_logprobs"];
      top = OrderedJson::array();
      for (const ingot_token token : scored.top)
        top.push_back(chatToken(token));
    }
    return {{"content", std::move(content)}};
  }

  OrderedJson completionLogprobs() const {
    OrderedJson result;
    for (const char *list : {"tokens", "token_logprobs", "top_logprobs", "text_offset"})
      result[list] = OrderedJson::array();
    for (const ScoredToken &scored : unsent_.scores) {
      result["tokens"].push_back(nameOf(scored.token));
      result["token_logprobs"].push_back(logprobOf(scored.token));
      result["text_offset"].push_back(scored.offset);
      OrderedJson &top = result["top_logprobs"].emplace_back();
      if (std::isnan(scored.token.logprob))
        continue;
      // The token itself is always there. Of two with the same text, the likelier stays.
      for (const ingot_token token : scored.top)
        top.emplace(nameOf(token), logprobOf(token));
      top.emplace(nameOf(scored.token), logprobOf(scored.token));
    }
    return result;
  }

  OrderedJson finishReason() const {
    switch (choice_.finish) {
    case INGOT_FINISH_NONE:
      return nullptr;
    case INGOT_FINISH_END_OF_TEXT:
    case INGOT_FINISH_STOP_STRING:
      return "stop";
    case INGOT_FINISH_TOOL_CALLS:
      return "tool_calls";
    default:
      return "length";
    }
  }

  OrderedJson stopReason() const {
    if (choice_.stopString)
      return *choice_.stopString;
    const bool metStopId = choice_.finish == INGOT_FINISH_END_OF_TEXT &&
                           std::ranges::count(job_.settings.stopTokenIds, choice_.lastId) != 0;
    return metStopId ? OrderedJson(choice_.lastId) : OrderedJson();
  }

  const Choice &choice_;
  const Unsent &unsent_;
  const Job &job_;
  const api::Plan &plan_;
};

} // namespace

OrderedJson describeChoice(const Choice &choice, size_t index, const Job &job,
                           const api::Plan &plan) {
  return ChoiceWriter(choice, job, plan).write(index);
}

std::string_view bytesOfToken(const api::Plan &plan, int32_t id) {
  // A model's vocabulary may be padded with ids that its tokenizer lacks.
  ingot_string bytes{};
  return ingot_token_bytes(plan.get(), id, &bytes) == INGOT_OK ? api::view(bytes) : "";
}

std::string nameOfToken(const api::Plan &plan, int32_t id) {
  const std::string_view bytes = bytesOfToken(plan, id);
  if (bytes.empty())
    return nameById(id);
  if (isValidUtf8(bytes))
    return std::string(bytes);
  std::string name = "bytes:";
  for (const char byte : bytes)
    name += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
  return name;
}

} // namespace ingot::openai
