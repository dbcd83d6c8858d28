#pragma once

#include "runtime/device/executor.h"
#include "runtime/support/error.h"

#include <cmath>

namespace ingot {

/// Refuses tokens that no steps could run as one sequence, before any work is spent on them.
inline void checkTokens(std::span<const int32_t> tokens, const ExecutorLimits &limits) {
  if (tokens.empty())
    refuse("the input has no tokens");
  if (std::ssize(tokens) > limits.maxContext)
    refuse("the input has {} tokens, but the context holds {}. Shorten it, or raise --max-context."
           " Past the plan's own, that takes a recompile.",
           tokens.size(), limits.maxContext);
  for (size_t i = 0; i < tokens.size(); ++i)
    if (tokens[i] < 0 || tokens[i] >= limits.vocabSize)
      refuse("token id {} at position {} is outside the vocabulary of {}", tokens[i], i,
             limits.vocabSize);
}

/// Refuses NaN and infinity. `logits` starts at token `firstId`.
inline void checkLogits(std::span<const float> logits, size_t firstId = 0) {
  for (size_t i = 0; i < logits.size(); ++i)
    if (!std::isfinite(logits[i]))
      refuse("the logit of token {} is {}: the weights are damaged, or an activation overflowed. "
             "Run `ingot verify`, or recompile with --exact for a CPU or --dtype bf16 for a GPU.",
             firstId + i, logits[i]);
}

} // namespace ingot
