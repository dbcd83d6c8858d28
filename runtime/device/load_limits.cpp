#include "runtime/device/load_limits.h"

#include "runtime/support/arithmetic.h"
#include "runtime/support/error.h"
#include "runtime/support/text_format.h"

#include <algorithm>

namespace ingot {
namespace {

uint64_t fixedBytes(const fb::Program &program) {
  return program.weights_bytes() + program.arena_bytes();
}

/// `supply` says where `bytes` comes from, and `remedy` how to get more.
void checkFit(const Plan &plan, const fb::Program &program, const ExecutorLimits &limits,
              uint64_t bytes, std::string_view supply, std::string_view remedy) {
  const uint64_t pool = poolBytes(program, limits.pages);
  if (fixedBytes(program) + pool <= bytes)
    return;
  const uint64_t tokens = tokensThatFit(plan, program, bytes);
  fail(ErrorKind::DoesNotFit,
       "{} needs {} (weights {}, arena {}, KV for {} tokens {}), but {}. {}, or {}.", plan.name(),
       formatBytes(fixedBytes(program) + pool), formatBytes(program.weights_bytes()),
       formatBytes(program.arena_bytes()), limits.pages * limits.pageTokens, formatBytes(pool),
       supply, remedy,
       tokens == 0 ? "recompile with --quantize or a lower --max-step-tokens"
                   : fmt::format("lower --max-context: KV for {} tokens fits", tokens));
}

} // namespace

ExecutorLimits chooseLimits(const Plan &plan, const fb::Program &program,
                            std::optional<int64_t> maxContext, int32_t sequences) {
  const fb::Limits &compiled = plan.limits();
  const int64_t context = maxContext.value_or(compiled.max_context());
  if (context < 1 || sequences < 1)
    fail(ErrorKind::Usage, "a KV pool for {} sequences of {} tokens would be empty", sequences,
         context);
  if (context > compiled.max_context())
    refuse("a context of {} tokens is needed, but {} was compiled for {}. Ask for less, or "
           "recompile with a larger --max-context.",
           context, plan.name(), compiled.max_context());

  // Kernels address a token's slot in the pool with an int32.
  const int64_t pages = ceilDiv(context, compiled.page_tokens()) * sequences;
  if (pages * compiled.page_tokens() > INT32_MAX)
    fail(ErrorKind::DoesNotFit,
         "{} sequences of {} tokens exceed the KV pool's limit of {} tokens. Ask for fewer.",
         sequences, context, INT32_MAX);

  return {.vocabSize = static_cast<int32_t>(plan.model().vocab_size()),
          .maxContext = static_cast<int32_t>(context),
          .maxBatch = static_cast<int32_t>(compiled.max_batch()),
          .maxStepTokens = static_cast<int32_t>(compiled.max_step_tokens()),
          .pageTokens = static_cast<int32_t>(compiled.page_tokens()),
          .cacheGroups = static_cast<int32_t>(list(program.cache_groups()).size()),
          .pages = static_cast<int32_t>(pages)};
}

uint64_t poolBytes(const fb::Program &program, int32_t pages) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(bytesPerPage(program), pages, &bytes))
    fail(ErrorKind::DoesNotFit, "a KV pool of {} pages of {} cannot be addressed. Ask for less.",
         pages, formatBytes(bytesPerPage(program)));
  return bytes;
}

void checkMemoryBudget(const Plan &plan, const fb::Program &program, const ExecutorLimits &limits,
                       uint64_t budgetBytes) {
  checkFit(plan, program, limits, budgetBytes, "the budget is " + formatBytes(budgetBytes),
           "Raise --memory");
}

void checkFreeMemory(const Plan &plan, const fb::Program &program, const ExecutorLimits &limits,
                     uint64_t freeBytes, uint64_t totalBytes) {
  checkFit(
      plan, program, limits, freeBytes,
      fmt::format("the device has {} free of {}", formatBytes(freeBytes), formatBytes(totalBytes)),
      "Use a device with more free memory");
}

uint64_t tokensThatFit(const Plan &plan, const fb::Program &program, uint64_t bytes) {
  if (bytes < fixedBytes(program))
    return 0;
  const uint64_t pages =
      (bytes - fixedBytes(program)) / std::max<uint64_t>(bytesPerPage(program), 1);
  return std::min<uint64_t>(pages, INT32_MAX) * plan.limits().page_tokens();
}

} // namespace ingot
