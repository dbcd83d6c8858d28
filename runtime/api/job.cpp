#include "runtime/api/job.h"

#include "runtime/api/boundary.h"
#include "runtime/api/constraint.h"
#include "runtime/chat/forced_call.h"

#include <random>

namespace ingot::capi {
namespace {

constexpr double kLargestFloat = std::numeric_limits<float>::max();

template <typename Optional>
Optional orElse(Optional given, Optional planDefault) {
  return given.set ? given : planDefault;
}

std::optional<float> real(const char *field, ingot_optional_real given, double least, double most) {
  const bool inRange = given.value >= least && given.value <= most;
  if (given.set && !inRange)
    refuseField(field, "is {}, but must be from {:g} to {:g}", given.value, least, most);
  return given.set ? std::optional(static_cast<float>(given.value)) : std::nullopt;
}

/// A count beyond 32 bits is as good as no limit.
std::optional<int32_t> count(const char *field, ingot_optional_int given,
                             std::optional<int32_t> most = std::nullopt) {
  if (!given.set)
    return std::nullopt;
  if (most && (given.value < 0 || given.value > *most))
    refuseField(field, "is {}, but must be from 0 to {}", given.value, *most);
  if (given.value < 0)
    refuseField(field, "is {}, but must not be negative", given.value);
  return static_cast<int32_t>(std::min<int64_t>(given.value, INT32_MAX));
}

uint64_t randomSeed() {
  thread_local std::random_device source;
  return std::uniform_int_distribution<uint64_t>()(source);
}

SamplingOptions readSampling(const Model &model, const ingot_request &request) {
  constexpr double kLeastRepetitionPenalty = 1e-6;
  constexpr double kMostRepetitionPenalty = 1e6;
  constexpr double kMostPenalty = 2;
  constexpr double kMostBias = 100;
  const ingot_plan_info &plan = model.info();
  SamplingOptions options;
  options.temperature =
      real("temperature", orElse(request.temperature, plan.temperature), 0, kLargestFloat)
          .value_or(1);
  options.topK = count("top_k", orElse(request.top_k, plan.top_k)).value_or(0);
  options.topP = real("top_p", orElse(request.top_p, plan.top_p), 0, 1).value_or(1);
  options.minP = real("min_p", orElse(request.min_p, plan.min_p), 0, 1).value_or(0);
  options.repetitionPenalty =
      real("repetition_penalty", orElse(request.repetition_penalty, plan.repetition_penalty),
           kLeastRepetitionPenalty, kMostRepetitionPenalty)
          .value_or(1);
  options.presencePenalty =
      real("presence_penalty", request.presence_penalty, -kMostPenalty, kMostPenalty).value_or(0);
  options.frequencyPenalty =
      real("frequency_penalty", request.frequency_penalty, -kMostPenalty, kMostPenalty).value_or(0);
  for (const auto [id, bias] :
       arrayOf(request.logit_bias, request.logit_bias_count, "logit_bias")) {
    model.checkId(id, "logit_bias");
    options.logitBias.push_back({id, *real("logit_bias", {true, bias}, -kMostBias, kMostBias)});
  }
  return options;
}

std::vector<std::string> readStops(const Model &model, const ingot_request &request) {
  // The engine's thread looks for each of them in each byte.
  constexpr size_t kMostStops = 256;
  constexpr size_t kLongestStop = 4096;
  if (request.stop_count > kMostStops)
    refuseField("stop", "has {} strings, but may have {}", request.stop_count, kMostStops);
  std::vector<std::string> stops;
  for (const ingot_string stop : arrayOf(request.stop, request.stop_count, "stop")) {
    if (stop.size == 0 || stop.size > kLongestStop)
      refuseField("stop", "has a string of {} bytes, but each must have from 1 to {}", stop.size,
                  kLongestStop);
    stops.emplace_back(textOf(stop, "stop"));
  }
  if (!stops.empty())
    blaming("stop", [&] { model.tokenizer(); });
  return stops;
}

const char *promptFieldOf(const ingot_request &request) {
  const bool hasIds = request.prompt_ids || request.prompt_id_count != 0;
  if (int{request.prompt.data != nullptr} + int{hasIds} + int{request.chat.data != nullptr} != 1)
    failField(ErrorKind::Usage, "prompt", "or prompt_ids or chat must be given, and only one");
  if (request.chat.data)
    return "messages";
  return hasIds ? "prompt_ids" : "prompt";
}

chat::Prompt readPrompt(const Model &model, const ingot_request &request, const char *field) {
  chat::Prompt prompt;
  if (request.chat.data)
    prompt = model.render(textOf(request.chat, "chat"));
  else if (request.prompt.data)
    prompt.ids = model.tokenize(textOf(request.prompt, field), request.special_tokens);
  else
    prompt.ids = model.checkedIds(request.prompt_ids, request.prompt_id_count, field);
  if (prompt.ids.empty())
    refuseField(field, "gives no token, but a prompt needs at least one");
  return prompt;
}

/// A call that `tool_choice` demands comes before a schema, which is for the text of an answer.
std::unique_ptr<TokenConstraint> readConstraint(const Model &model, const ingot_request &request,
                                                const chat::Prompt &prompt,
                                                std::vector<int32_t> endIds) {
  if (!prompt.forcedCall && !request.json_schema.data)
    return nullptr;
  endIds.insert(endIds.end(), model.endOfTextIds().begin(), model.endOfTextIds().end());
  const char *field = prompt.forcedCall ? "tools" : "json_schema";
  return blaming(field, [&] {
    return constrain(
        prompt.forcedCall
            ? chat::forcedCallPattern(*prompt.forcedCall, prompt.reply.calls)
            : grammar::Pattern::json(std::string(textOf(request.json_schema, field)), field),
        prompt.reply,
        {model.tokenizer(), model.vocabulary(), static_cast<int32_t>(model.info().vocab_size),
         std::move(endIds)});
  });
}

} // namespace

Job prepareJob(const Model &model, const ingot_request &request) {
  EngineRequest made;
  made.sampling = readSampling(model, request);
  made.seed = request.seed.set ? static_cast<uint64_t>(request.seed.value) : randomSeed();
  made.maxTokens = count("max_tokens", orElse(request.max_tokens, model.info().max_tokens));
  made.minTokens = count("min_tokens", request.min_tokens).value_or(0);
  made.stopTokens =
      model.checkedIds(request.stop_token_ids, request.stop_token_id_count, "stop_token_ids");
  made.logprobs = count("logprobs", request.logprobs, INGOT_MAX_TOP_LOGPROBS);
  made.promptLogprobs = count("prompt_logprobs", request.prompt_logprobs, INGOT_MAX_TOP_LOGPROBS);
  std::vector<std::string> stops = readStops(model, request);

  const char *promptField = promptFieldOf(request);
  chat::Prompt prompt =
      blaming(promptField, [&] { return readPrompt(model, request, promptField); });
  made.constraint = readConstraint(model, request, prompt, made.stopTokens);
  // Nothing may follow a complete answer, so it has to be able to end.
  made.ignoreEndOfText = request.ignore_eos && !made.constraint;
  made.prompt = std::move(prompt.ids);

  Reply reply({.tokenizer = model.info().has_tokenizer ? &model.tokenizer() : nullptr,
               .stop = std::move(stops),
               .keepStop = request.keep_stop,
               .keepSpecialTokens = request.keep_special_tokens,
               .format = std::move(prompt.reply),
               .callIdSeed = randomSeed()});
  reply.ending().promptTokens = std::ssize(made.prompt);
  if (made.promptLogprobs)
    reply.addFirstPromptToken(made.prompt.front());
  return {std::move(made), std::move(reply), promptField};
}

} // namespace ingot::capi
