#pragma once

#include "runtime/device/executor.h"
#include "runtime/plan/plan.h"

#include <optional>

/// The sizes that are chosen at load, on any device.
namespace ingot {

/// Limits whose pool holds `sequences` sequences of `maxContext` tokens, by default the plan's
/// most. Refuses a context beyond the plan's.
ExecutorLimits chooseLimits(const Plan &plan, const fb::Program &program,
                            std::optional<int64_t> maxContext, int32_t sequences);

/// The size of a KV pool with `pages` in each cache.
uint64_t poolBytes(const fb::Program &program, int32_t pages);

/// Fails with ErrorKind::DoesNotFit if the weights, the arena and the pool exceed the budget.
void checkMemoryBudget(const Plan &plan, const fb::Program &program, const ExecutorLimits &limits,
                       uint64_t budgetBytes);

/// The same, against what a device has free of its `totalBytes`.
void checkFreeMemory(const Plan &plan, const fb::Program &program, const ExecutorLimits &limits,
                     uint64_t freeBytes, uint64_t totalBytes);

/// How many tokens of KV fit in `bytes` beside the weights and the arena.
uint64_t tokensThatFit(const Plan &plan, const fb::Program &program, uint64_t bytes);

} // namespace ingot
