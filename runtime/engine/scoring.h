#pragma once

#include "runtime/device/executor.h"

#include <functional>

namespace ingot {

using LogitsSink = std::function<void(std::span<const float>)>;

/// The most tokens that scoring can feed in one step, as each needs a row of logits.
int32_t largestScoringChunk(const ExecutorLimits &limits);

/// Runs `tokens` as one sequence, `chunk` a step, and hands each token's logits to `sink`. Returns
/// the sum of -ln p(token | those before it) over all but the first. The whole sequence's length
/// picks the RoPE variant. Takes all of the executor's pages.
double score(Executor &executor, std::span<const int32_t> tokens, int32_t chunk,
             const LogitsSink &sink);

} // namespace ingot
