#include "tools/cli/loading.h"

#include "runtime/support/error.h"

namespace ingot::cli {

capi::LoadedPlan loadPlan(const Plan &plan, const ExecutionFlags &flags, const PoolRequest &pool) {
  const int32_t limit = contextLimit(plan.name(), plan.limits().max_context(), flags);
  if (pool.maxContext > limit && flags.maxContext)
    refuse("a context of {} tokens is needed, but --max-context is {}. Ask for less, or raise it.",
           *pool.maxContext, limit);
  return capi::loadPlan(plan, engineOptions(flags), pool);
}

} // namespace ingot::cli
