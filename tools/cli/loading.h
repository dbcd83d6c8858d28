#pragma once

#include "runtime/api/loading.h"
#include "runtime/api/model.h"
#include "tools/cli/commands.h"

/// For the commands that work below requests, on steps and logits.
namespace ingot::cli {

using capi::loadTokenizer;

/// Loads the plan on --device, or else on the best device. Refuses a context beyond contextLimit().
capi::LoadedPlan loadPlan(const Plan &plan, const ExecutionFlags &flags, const PoolRequest &pool);

} // namespace ingot::cli
