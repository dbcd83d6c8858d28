#pragma once

#include "runtime/device/executor.h"
#include "runtime/device/gpu/driver.h"
#include "runtime/plan/plan.h"
#include "runtime/text/tokenizer.h"
#include "tools/cli/commands.h"

namespace ingot::cli {

/// Refuses a plan that has none. The plan must outlive the tokenizer.
Tokenizer loadTokenizer(const Plan &plan);

/// --max-context, or else the plan's own. Refuses more than the plan's.
int32_t contextLimit(const Plan &plan, const ExecutionFlags &flags);

int threadCount(const ExecutionFlags &flags);

/// What a command needs of the KV pool.
struct PoolRequest {
  int64_t context;
  int32_t sequences = 1;
  /// If given, a GPU that lacks the memory for `context` may go as low as this.
  std::optional<int64_t> leastContext{};
};

struct LoadedPlan {
  std::unique_ptr<Executor> executor;
  const fb::Program &program;
  /// Absent on the CPU.
  std::optional<GpuInfo> gpu;
};

/// Loads the plan on --device, or else on the best device. Refuses a context beyond contextLimit().
LoadedPlan loadPlan(const Plan &plan, const ExecutionFlags &flags, const PoolRequest &pool);

} // namespace ingot::cli
