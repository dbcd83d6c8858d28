#include "tools/cli/loading.h"

#include "runtime/device/cpu/cpu_executor.h"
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

std::unique_ptr<Executor> loadExecutor(const Plan &plan, const ExecutionFlags &flags,
                                       int64_t context, int32_t sequences) {
  if (flags.device != "cpu")
    refuse("{} has no code for --device {}: its targets are all CPUs. Use --device cpu.",
           plan.name(), flags.device);
  if (const int32_t limit = contextLimit(plan, flags); context > limit && flags.maxContext)
    refuse("a context of {} tokens is needed, but --max-context is {}. Ask for less, or raise it.",
           context, limit);
  CpuOptions options{.maxContext = context, .sequences = sequences, .threads = threadCount(flags)};
  if (flags.memory)
    options.memoryBytes = parseMemorySize(*flags.memory, hostMemoryBytes());
  return makeCpuExecutor(plan, options);
}

} // namespace ingot::cli
