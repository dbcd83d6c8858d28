#pragma once

#include "runtime/device/memory_use.h"
#include "runtime/plan/plan.h"

#include <optional>

/// The sizes that are chosen at load, on any device.
namespace ingot {

/// What is asked of the KV pool. A cache group with a window gets no more than the windows of
/// `sequences` sequences and one step need.
struct PoolRequest {
  /// The longest sequence, within the plan's limit, which is the default.
  std::optional<int64_t> maxContext{};
  /// The pool holds this many sequences of `maxContext` tokens.
  int32_t sequences = 1;
  /// If given, the context shrinks as far as this where memory lacks room for `maxContext`.
  std::optional<int64_t> leastContext{};
  /// If given, the pool holds this many tokens instead, however the sequences share them.
  std::optional<int64_t> tokens{};
  /// For a server: the pool shrinks, as far as one sequence, to `memoryBytes` or else to a share of
  /// the device's memory. The choice is logged.
  bool fitToMemory = false;
  /// A budget for all of MemoryUse. The default is the plan's, if it has one.
  std::optional<uint64_t> memoryBytes{};
};

std::optional<uint64_t> budgetOf(const PoolRequest &request, const fb::Program &program);

/// What may shrink does so until the weights, the arena and the pool fit in both `roomBytes` and
/// the request's budget. Refuses a context beyond the plan's, and a pool beyond the budget.
ExecutorLimits chooseLimits(const Plan &plan, const fb::Program &program,
                            const PoolRequest &request, uint64_t roomBytes = UINT64_MAX,
                            int threads = 0);

/// Logs the pool's size: as information if memory decided it, and otherwise for debugging.
void reportPool(const fb::Program &program, const ExecutorLimits &limits,
                const PoolRequest &request);

/// Fails with ErrorKind::DoesNotFit if the weights, the arena and the pool exceed what a device has
/// free of its `totalBytes`.
void checkFreeMemory(const Plan &plan, const fb::Program &program, const ExecutorLimits &limits,
                     uint64_t freeBytes, uint64_t totalBytes);

/// The same for a CPU, but it only warns where mapped weights are what does not fit.
void checkFreeHostMemory(const Plan &plan, const fb::Program &program, const ExecutorLimits &limits,
                         uint64_t freeBytes);

/// How many tokens fit in every cache, windows aside, in `bytes` beside the weights and the arena.
uint64_t tokensThatFit(const Plan &plan, const fb::Program &program, uint64_t bytes);

} // namespace ingot
