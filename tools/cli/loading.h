#pragma once

#include "runtime/device/executor.h"
#include "runtime/plan/plan.h"
#include "runtime/text/tokenizer.h"
#include "tools/cli/commands.h"

namespace ingot::cli {

/// Refuses a plan that has none. The plan must outlive the tokenizer.
Tokenizer loadTokenizer(const Plan &plan);

/// --max-context, or else the plan's own. Refuses more than the plan's.
int32_t contextLimit(const Plan &plan, const ExecutionFlags &flags);

int threadCount(const ExecutionFlags &flags);

/// An executor whose KV pool holds `sequences` of `context` tokens. Refuses a context beyond
/// contextLimit().
std::unique_ptr<Executor> loadExecutor(const Plan &plan, const ExecutionFlags &flags,
                                       int64_t context, int32_t sequences = 1);

} // namespace ingot::cli
