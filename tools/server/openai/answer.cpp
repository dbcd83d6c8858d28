#include "tools/server/openai/answer.h"

#include "tools/server/openai/request_error.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <ctime>
#include <random>
#include <utility>

namespace ingot::openai {
namespace {

std::string newId(Endpoint endpoint) {
  std::random_device random;
  return fmt::format("{}-{:08x}{:08x}{:08x}", endpoint == Endpoint::Chat ? "chatcmpl" : "cmpl",
                     random(), random(), random());
}

size_t countCharacters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

/// Many clients look at one kind of content in a chunk, so each kind gets its own.
bool mixesKinds(const Unsent &unsent, ingot_event_type next) {
  const bool isCall = next == INGOT_EVENT_TOOL_CALL || next == INGOT_EVENT_TOOL_ARGUMENTS;
  if (!isCall && next != INGOT_EVENT_TEXT && next != INGOT_EVENT_REASONING)
    return false;
  return (!unsent.text.empty() && next != INGOT_EVENT_TEXT) ||
         (!unsent.reasoning.empty() && next != INGOT_EVENT_REASONING) ||
         (!unsent.calls.empty() && next != INGOT_EVENT_TOOL_ARGUMENTS);
}

} // namespace

Answer::Answer(const Job &job, const api::Plan &plan, std::string model)
    : job_(job), plan_(plan), model_(std::move(model)), id_(newId(job.endpoint)),
      created_(std::time(nullptr)), choices_(job.choiceCount()), unfinished_(choices_.size()) {}

void Answer::start(size_t index, const api::Stream &stream) {
  Choice &choice = choices_[index];
  std::vector<int32_t> ids = stream.prompt();
  choice.usage.prompt = std::ssize(ids);
  if (job_.echo && plan_.info().has_tokenizer) {
    const std::optional<std::string> &text = job_.promptOf(index).text;
    choice.unsent.text = choice.echo = text ? *text : plan_.detokenize(ids);
    choice.echoLength = countCharacters(choice.echo);
  }
  if (job_.returnsTokenIds)
    choice.promptIds = std::move(ids);
  if (job_.stream && job_.endpoint == Endpoint::Chat)
    cutChunk(index);
}

void Answer::add(size_t index, const ingot_event &event) {
  Choice &choice = choices_[index];
  Unsent &unsent = choice.unsent;
  const std::string_view text = api::view(event.text);
  if (job_.stream && mixesKinds(unsent, event.type))
    cutChunk(index);
  switch (event.type) {
  case INGOT_EVENT_PROMPT_TOKEN:
    return addPromptToken(choice, event);
  case INGOT_EVENT_TOKEN:
    return addToken(choice, event);
  case INGOT_EVENT_TEXT:
    unsent.text += text;
    return;
  case INGOT_EVENT_REASONING:
    unsent.reasoning += text;
    return;
  case INGOT_EVENT_TOOL_CALL:
    unsent.calls.push_back({event.tool_call, event.tool_call_id, std::string(text), ""});
    return;
  case INGOT_EVENT_TOOL_ARGUMENTS:
    if (unsent.calls.empty())
      unsent.calls.push_back({event.tool_call, "", "", ""});
    unsent.calls.back().arguments += text;
    return;
  case INGOT_EVENT_END:
    return end(index, event);
  case INGOT_EVENT_ERROR:
    throw RequestError(event.status == INGOT_MACHINE_FAILED ? 500 : 400, std::string(text));
  }
}

void Answer::addPromptToken(Choice &choice, const ingot_event &event) const {
  choice.unsent.scores.push_back(
      {event.token, {event.top, event.top + event.top_count}, choice.scoredLength});
  std::string_view bytes = bytesOfToken(plan_, event.token.id);
  // A tokenizer may put BOS or a space before the text, which does not show them.
  if (choice.scoredLength == 0 && !choice.echo.starts_with(bytes))
    bytes = bytes.starts_with(' ') ? bytes.substr(1) : "";
  choice.scoredLength = std::min(choice.scoredLength + countCharacters(bytes), choice.echoLength);
}

void Answer::addToken(Choice &choice, const ingot_event &event) const {
  if (choice.usage.generated++ == 0)
    choice.scoredLength = choice.echoLength;
  choice.lastId = event.token.id;
  choice.unsent.generatedIds.push_back(event.token.id);
  if (!job_.settings.logprobs)
    return;
  choice.unsent.scores.push_back(
      {event.token, {event.top, event.top + event.top_count}, choice.scoredLength});
  choice.scoredLength += countCharacters(bytesOfToken(plan_, event.token.id));
}

void Answer::end(size_t index, const ingot_event &event) {
  Choice &choice = choices_[index];
  choice.finish = event.finish;
  if (event.finish == INGOT_FINISH_STOP_STRING)
    choice.stopString = api::view(event.text);
  choice.usage = {event.prompt_tokens, event.cached_tokens, event.generated_tokens,
                  event.reasoning_tokens};
  --unfinished_;
  if (job_.stream)
    cutChunk(index);
}

std::string Answer::whole() const {
  OrderedJson choices;
  for (const Choice &choice : choices_)
    choices.push_back(describeChoice(choice, choices.size(), job_, plan_));
  return wrap(std::move(choices), /*withUsage=*/true);
}

std::vector<std::string> Answer::takeChunks(size_t index) {
  const Unsent &unsent = choices_[index].unsent;
  // With no tokenizer there is never text, and chunks are all that shows progress.
  const bool showsTokens = job_.returnsTokenIds || !plan_.info().has_tokenizer;
  if (!unsent.text.empty() || !unsent.reasoning.empty() || !unsent.calls.empty() ||
      !unsent.scores.empty() || (showsTokens && !unsent.generatedIds.empty()))
    cutChunk(index);
  if (finished() && job_.usageInLastChunk)
    chunks_.push_back(wrap(OrderedJson::array(), /*withUsage=*/true));
  return std::exchange(chunks_, {});
}

void Answer::cutChunk(size_t index) {
  Choice &choice = choices_[index];
  chunks_.push_back(wrap(OrderedJson::array({describeChoice(choice, index, job_, plan_)}),
                         job_.usageInEveryChunk));
  choice.unsent = {};
  choice.hasSentChunk = true;
}

std::string Answer::wrap(OrderedJson choices, bool withUsage) const {
  const char *chatObject = job_.stream ? "chat.completion.chunk" : "chat.completion";
  OrderedJson result = {
      {"id", id_},
      {"object", job_.endpoint == Endpoint::Chat ? chatObject : "text_completion"},
      {"created", created_},
      {"model", model_},
      {"choices", std::move(choices)}};
  // A chat has one prompt, so vLLM gives its ids here.
  if (job_.returnsTokenIds && job_.endpoint == Endpoint::Chat && !choices_.front().hasSentChunk)
    result["prompt_token_ids"] = choices_.front().promptIds;
  if (withUsage || job_.usageInLastChunk)
    result["usage"] = withUsage ? usage() : OrderedJson();
  return oneLine(result);
}

OrderedJson Answer::usage() const {
  Usage total;
  for (size_t index = 0; index < choices_.size(); ++index) {
    const Usage &own = choices_[index].usage;
    total.generated += own.generated;
    total.reasoning += own.reasoning;
    // A prompt counts once, however many choices it has.
    if (index % job_.n == 0) {
      total.prompt += own.prompt;
      total.cached += own.cached;
    }
  }
  return {{"prompt_tokens", total.prompt},
          {"completion_tokens", total.generated},
          {"total_tokens", total.prompt + total.generated},
          {"prompt_tokens_details", {{"cached_tokens", total.cached}}},
          {"completion_tokens_details", {{"reasoning_tokens", total.reasoning}}}};
}

} // namespace ingot::openai
