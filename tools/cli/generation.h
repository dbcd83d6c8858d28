#pragma once

#include "runtime/support/log.h"
#include "tools/cli/commands.h"

#include <atomic>

/// What the three forms of `run` share.
namespace ingot::cli {

/// Where nothing gives a temperature, `run` is greedy unless the request narrows the tokens to draw
/// from. `planned` is the plan's temperature, where that applies.
void chooseTemperature(api::Request &request, ingot_optional_real planned = {});

/// Draws a seed if there is none, and logs it so that the run can be repeated.
void chooseSeed(api::Request &request);

/// Loads the plan for one request, with no more KV than that can use.
api::Engine loadForOne(const std::string &planPath, const api::Plan &plan,
                       const ExecutionFlags &execution, int64_t promptTokens,
                       std::optional<int64_t> maxTokens);

/// Streams the answer to standard output and any thinking to standard error, logs the speed at
/// `level`, and returns the answer. Cancels it once `interrupted` is set.
std::string printAnswer(api::Stream &stream, log::Level level,
                        const std::atomic<bool> *interrupted = nullptr);

} // namespace ingot::cli
