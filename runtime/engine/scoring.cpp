#include "runtime/engine/scoring.h"

#include "runtime/engine/checks.h"
#include "runtime/engine/sequence.h"

#include <algorithm>
#include <cmath>

namespace ingot {
namespace {

double negativeLogProbability(std::span<const float> logits, int32_t token) {
  const float most = *std::max_element(logits.begin(), logits.end());
  double sum = 0;
  for (const float logit : logits)
    sum += std::exp(logit - most);
  return std::log(sum) + most - logits[token];
}

} // namespace

int32_t largestScoringChunk(const ExecutorLimits &limits) {
  return std::min(limits.maxBatch, limits.maxStepTokens);
}

double score(Executor &executor, std::span<const int32_t> tokens, int32_t chunk,
             const LogitsSink &sink) {
  checkTokens("the input", tokens, executor.limits());
  if (chunk < 1)
    fail(ErrorKind::Usage, "the chunk is {} tokens, but must be at least 1", chunk);
  PagePool pool(executor.limits(), /*cachesPrefixes=*/false);
  Sequence sequence(pool, 0, {tokens.begin(), tokens.end()});
  sequence.wantAllLogits();
  double total = 0;
  while (sequence.pending() != 0) {
    const int32_t count = std::min(chunk, sequence.pending());
    const StepSequence part = sequence.nextChunk(count);
    executor.run({&part, 1});
    sequence.advance(count);
    for (int32_t row = 0; row < count; ++row) {
      const int32_t position = part.firstPosition + row;
      const std::span<const float> logits = executor.logits(row);
      checkLogits(logits);
      sink(logits);
      if (position + 1 < sequence.length())
        total += negativeLogProbability(logits, tokens[position + 1]);
    }
  }
  return total;
}

} // namespace ingot
