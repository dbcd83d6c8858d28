#pragma once

#include "runtime/device/gpu/driver.h"
#include "runtime/device/load_limits.h"
#include "runtime/text/tokenizer.h"
#include "tools/cli/commands.h"

namespace ingot::cli {

/// Refuses a plan that has none. The plan must outlive the tokenizer.
Tokenizer loadTokenizer(const Plan &plan);

/// --max-context, or else the plan's own. Refuses more than the plan's.
int32_t contextLimit(const Plan &plan, const ExecutionFlags &flags);

int threadCount(const ExecutionFlags &flags);

struct LoadedPlan {
  std::unique_ptr<Executor> executor;
  const fb::Program &program;
  /// Absent on the CPU.
  std::optional<GpuInfo> gpu;
};

/// Loads the plan on --device, or else on the best device. Refuses a context beyond contextLimit().
LoadedPlan loadPlan(const Plan &plan, const ExecutionFlags &flags, PoolRequest pool);

} // namespace ingot::cli
