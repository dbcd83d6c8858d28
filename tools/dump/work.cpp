#include "tools/dump/work.h"

#include "tools/dump/wording.h"

#include <algorithm>

namespace ingot::dump {
namespace {

int64_t rowsOf(fb::Domain domain, const StepShape &step) {
  if (domain == fb::Domain::LogitRows)
    return step.logitRows;
  return domain == fb::Domain::SplitTokens ? step.splitTokens : step.tokens();
}

/// How many keys the first `tokens` tokens of a sequence see, all together.
int64_t pairsUpTo(int64_t tokens, int64_t window) {
  const int64_t growing = std::min(tokens, window);
  return growing * (growing + 1) / 2 + (tokens - growing) * window;
}

double times(uint64_t each, int64_t count) {
  return static_cast<double>(each) * static_cast<double>(count);
}

} // namespace

int64_t StepShape::tokens() const {
  int64_t sum = 0;
  for (const Sequence &sequence : sequences)
    sum += sequence.tokens;
  return sum;
}

Work &Work::operator+=(const Work &other) {
  bytes += other.bytes;
  flops += other.flops;
  return *this;
}

Work workOf(const fb::Kernel &kernel, const StepShape &step) {
  const fb::Cost *cost = kernel.cost();
  const int64_t rows = rowsOf(kernel.domain(), step);
  if (!cost || rows == 0)
    return {};
  Work work{times(cost->fixed_bytes(), 1) + times(cost->row_bytes(), rows),
            times(cost->row_flops(), rows)};
  for (const auto &[first, tokens] : step.sequences) {
    const int64_t end = first + tokens;
    const int64_t window = cost->window_tokens() == 0 ? end : cost->window_tokens();
    work += {times(cost->key_bytes(), std::min(end, window - 1 + tokens)),
             times(cost->key_flops(), pairsUpTo(end, window) - pairsUpTo(first, window))};
  }
  return work;
}

std::string TypicalStep::description() const {
  const auto &[first, tokens] = shape.sequences.front();
  return counted(tokens, "token") +
         (first == 0 ? " from an empty context" : " after " + std::to_string(first));
}

std::vector<TypicalStep> typicalSteps(const fb::Limits &limits) {
  const int64_t context = std::min(limits.max_context(), 1024U);
  const int64_t prompt = std::min({limits.max_context(), limits.max_step_tokens(), 512U});
  return {{"decode", {.sequences = {{context - 1, 1}}, .logitRows = 1}},
          {"prefill", {.sequences = {{0, prompt}}, .logitRows = 1}}};
}

} // namespace ingot::dump
