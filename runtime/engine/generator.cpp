#include "runtime/engine/generator.h"

#include "runtime/engine/checks.h"

#include <algorithm>

namespace ingot {

Generator::Generator(Executor &executor, Sampler sampler)
    : executor_(executor), limits_(executor.limits()), sampler_(std::move(sampler)), pool_(limits_),
      stepper_(executor) {}

int64_t Generator::add(GenerationRequest request) {
  checkTokens(request.prompt, limits_);
  checkSamplingOptions(request.sampling);
  if (std::ssize(request.prompt) == limits_.maxContext)
    refuse("the prompt's {} tokens fill the whole context. Shorten it, or raise --max-context."
           " Past the plan's own, that takes a recompile.",
           request.prompt.size());
  const int32_t maxTokens = request.maxTokens.value_or(INT32_MAX);
  if (maxTokens < 1)
    refuse("a request asks for {} tokens, but must ask for at least 1", maxTokens);
  running_.push_back({.number = added_,
                      .sequence = Sequence(pool_, std::move(request.prompt)),
                      .tokensLeft = maxTokens,
                      .endOfTextIds = std::move(request.endOfTextIds),
                      .sampling = request.sampling,
                      .random = std::mt19937_64(request.seed)});
  prepareDraw(running_.back());
  return added_++;
}

std::span<const GeneratedToken> Generator::step() {
  requests_.clear();
  sequences_.clear();
  for (Running &running : running_) {
    requests_.push_back(&running);
    sequences_.push_back(&running.sequence);
  }
  generated_.clear();
  for (const auto &[index, row] : stepper_.step(sequences_))
    generated_.push_back(extend(*requests_[index], row));
  running_.remove_if([](const Running &running) { return running.finish != Finish::NotYet; });
  return generated_;
}

void Generator::prepareDraw(Running &running) const {
  running.nextDraw = running.random();
  running.sequence.setDraw(sampler_.deviceDraw(running.sampling, running.nextDraw));
}

GeneratedToken Generator::extend(Running &running, int32_t row) {
  int32_t token = executor_.drawnToken(row).value_or(kNoToken);
  // Where the device found logits that are not finite, the host's sampler says which.
  if (token == kNoToken)
    token = sampler_.sample(executor_.logits(row), running.sampling, running.nextDraw);
  prepareDraw(running);
  running.sequence.append(token);
  if (std::count(running.endOfTextIds.begin(), running.endOfTextIds.end(), token) != 0)
    running.finish = Finish::EndOfText;
  else if (--running.tokensLeft == 0)
    running.finish = Finish::MaxTokens;
  else if (running.sequence.length() == limits_.maxContext)
    running.finish = Finish::ContextFull;
  return {running.number, token, running.finish};
}

} // namespace ingot
