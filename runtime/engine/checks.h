#pragma once

#include "runtime/device/executor.h"
#include "runtime/engine/request.h"

namespace ingot {

/// Refuses tokens that no steps could run as one sequence, before any work is spent on them. The
/// message starts with `subject`.
void checkTokens(std::string_view subject, std::span<const int32_t> tokens,
                 const ExecutorLimits &limits);

/// Refuses NaN and infinity. `logits` starts at token `firstId`.
void checkLogits(std::span<const float> logits, size_t firstId = 0);

/// Refuses a request that is bad or could never fit. The message starts with the field's name, as
/// OpenAI's API spells it.
void checkRequest(const EngineRequest &request, const ExecutorLimits &limits);

} // namespace ingot
