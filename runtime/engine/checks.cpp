#include "runtime/engine/checks.h"

#include "runtime/engine/page_pool.h"

#include <cmath>

namespace ingot {
namespace {

constexpr const char *kContextRemedy =
    "Shorten it, or raise --max-context. Past the plan's own, that takes a recompile.";

void checkId(std::string_view field, int32_t id, size_t position, int32_t vocabSize) {
  if (id < 0 || id >= vocabSize)
    refuse("{} has token id {} at position {}, which is outside the vocabulary of {}", field, id,
           position, vocabSize);
}

template <typename Number>
void require(bool holds, std::string_view field, Number value, std::string_view rule) {
  if (!holds)
    refuse("{} is {}, but must be {}", field, value, rule);
}

void checkSampling(const SamplingOptions &options, int32_t vocabSize) {
  require(std::isfinite(options.temperature) && options.temperature >= 0, "temperature",
          options.temperature, "finite and at least 0");
  require(options.topK >= 0, "top_k", options.topK, "at least 0");
  require(options.topP >= 0 && options.topP <= 1, "top_p", options.topP, "from 0 to 1");
  require(options.minP >= 0 && options.minP <= 1, "min_p", options.minP, "from 0 to 1");
  require(std::isfinite(options.repetitionPenalty) && options.repetitionPenalty > 0,
          "repetition_penalty", options.repetitionPenalty, "finite and above 0");
  require(std::isfinite(options.presencePenalty), "presence_penalty", options.presencePenalty,
          "finite");
  require(std::isfinite(options.frequencyPenalty), "frequency_penalty", options.frequencyPenalty,
          "finite");
  for (size_t i = 0; i < options.logitBias.size(); ++i) {
    const auto [token, bias] = options.logitBias[i];
    checkId("logit_bias", token, i, vocabSize);
    if (std::isnan(bias) || bias == INFINITY)
      refuse("logit_bias is {} for token {}, but must be finite or minus infinity", bias, token);
  }
}

void checkLengths(const EngineRequest &request, const ExecutorLimits &limits) {
  const int64_t prompt = std::ssize(request.prompt);
  const int32_t most = request.maxTokens.value_or(INT32_MAX);
  require(most >= 0, "max_tokens", most, "at least 0");
  require(request.minTokens >= 0, "min_tokens", request.minTokens, "at least 0");
  if (request.minTokens > most)
    refuse("min_tokens is {}, but max_tokens is only {}", request.minTokens, most);
  if (prompt == limits.maxContext && most != 0)
    refuse("prompt has {} tokens, which fill the whole context. {}", prompt, kContextRemedy);

  const int64_t capacity = poolCapacity(limits);
  if (prompt > capacity)
    fail(ErrorKind::DoesNotFit,
         "prompt has {} tokens, but the KV pool holds {}. Shorten it, or enlarge the pool.", prompt,
         capacity);
  // The last token is never computed, so it needs no page.
  if (request.maxTokens && std::min<int64_t>(prompt + most, limits.maxContext) - 1 > capacity)
    fail(ErrorKind::DoesNotFit,
         "max_tokens is {}, but the KV pool has room for {} after this prompt. Lower it, or "
         "enlarge the pool.",
         most, capacity + 1 - prompt);
}

} // namespace

void checkTokens(std::string_view subject, std::span<const int32_t> tokens,
                 const ExecutorLimits &limits) {
  if (tokens.empty())
    refuse("{} has no tokens", subject);
  if (std::ssize(tokens) > limits.maxContext)
    refuse("{} has {} tokens, but the context holds {}. {}", subject, tokens.size(),
           limits.maxContext, kContextRemedy);
  for (size_t i = 0; i < tokens.size(); ++i)
    checkId(subject, tokens[i], i, limits.vocabSize);
}

void checkLogits(std::span<const float> logits, size_t firstId) {
  for (size_t i = 0; i < logits.size(); ++i)
    if (!std::isfinite(logits[i]))
      refuse("the logit of token {} is {}: the weights are damaged, or an activation overflowed. "
             "Run `ingot verify`, or recompile with --exact for a CPU or --dtype bf16 for a GPU.",
             firstId + i, logits[i]);
}

void checkRequest(const EngineRequest &request, const ExecutorLimits &limits) {
  checkTokens("prompt", request.prompt, limits);
  checkLengths(request, limits);
  checkSampling(request.sampling, limits.vocabSize);
  for (size_t i = 0; i < request.stopTokens.size(); ++i)
    checkId("stop_token_ids", request.stopTokens[i], i, limits.vocabSize);
  for (const auto &[field, count] : {std::pair("logprobs", request.logprobs.value_or(0)),
                                     {"prompt_logprobs", request.promptLogprobs.value_or(0)}})
    if (count < 0 || count > limits.vocabSize)
      refuse("{} is {}, but must be from 0 to {}", field, count, limits.vocabSize);
}

} // namespace ingot
