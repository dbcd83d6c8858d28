#include "tools/cli/loading.h"

#include "runtime/device/cpu/cpu_executor.h"
#include "runtime/device/cpu/program_choice.h"
#include "runtime/device/device_choice.h"
#include "runtime/device/gpu/compatibility.h"
#include "runtime/device/gpu/gpu_executor.h"
#include "runtime/support/error.h"
#include "tools/cli/memory_size.h"

namespace ingot::cli {

Tokenizer loadTokenizer(const Plan &plan) {
  const std::optional<Bytes> bytes = plan.tokenizer();
  if (!bytes)
    refuse("{} has no tokenizer, so it takes only token ids. Recompile with --tokenizer DIR.",
           plan.name());
  try {
    return Tokenizer(*bytes);
  } catch (const Error &error) {
    fail(error.kind(), "{}: {}", plan.name(), error.what());
  }
}

int32_t contextLimit(const Plan &plan, const ExecutionFlags &flags) {
  const auto compiled = static_cast<int32_t>(plan.limits().max_context());
  if (flags.maxContext > compiled)
    refuse("--max-context is {}, but {} was compiled for {}. Lower it, or recompile with a larger "
           "--max-context.",
           *flags.maxContext, plan.name(), compiled);
  return flags.maxContext.value_or(compiled);
}

int threadCount(const ExecutionFlags &flags) {
  return flags.threads ? *flags.threads : defaultThreadCount();
}

LoadedPlan loadPlan(const Plan &plan, const ExecutionFlags &flags, PoolRequest pool) {
  if (const int32_t limit = contextLimit(plan, flags); pool.maxContext > limit && flags.maxContext)
    refuse("a context of {} tokens is needed, but --max-context is {}. Ask for less, or raise it.",
           *pool.maxContext, limit);
  const auto budgetOf = [&](uint64_t wholeBytes) {
    return flags.memory ? std::optional(parseMemorySize(*flags.memory, wholeBytes)) : std::nullopt;
  };

  const std::optional<ChosenGpu> gpu = chooseDevice(
      plan, flags.device ? std::optional(parseDeviceRequest(*flags.device)) : std::nullopt);
  if (gpu) {
    pool.memoryBytes = budgetOf(gpu->info.totalBytes);
    const GpuOptions options{.pool = pool, .eager = flags.eager};
    return {makeGpuExecutor(plan, *gpu->driver, gpu->info, options),
            chooseGpuProgram(plan, gpu->info), gpu->info};
  }
  pool.memoryBytes = budgetOf(hostMemoryBytes());
  const CpuOptions options{.pool = pool, .threads = threadCount(flags)};
  return {makeCpuExecutor(plan, options), chooseCpuProgram(plan, options.host), std::nullopt};
}

} // namespace ingot::cli
