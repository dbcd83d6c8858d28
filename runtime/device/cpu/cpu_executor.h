#pragma once

#include "runtime/device/cpu/host_cpu.h"
#include "runtime/device/executor.h"
#include "runtime/plan/plan.h"

#include <memory>
#include <optional>

namespace ingot {

constexpr int kMaxThreads = 1024;

/// When a single token's attention is spread over its context's segments. No choice changes a
/// result.
enum class AttentionSplit { WhenThreadsWouldIdle, Always, Never };

struct CpuOptions {
  /// The longest sequence, within the plan's limit, which is the default.
  std::optional<int64_t> maxContext{};
  /// The KV pool holds this many sequences of `maxContext` tokens.
  int32_t sequences = 1;
  int threads = defaultThreadCount();
  /// A budget for the weights, the arena and the KV pool together.
  std::optional<uint64_t> memoryBytes{};
  AttentionSplit split = AttentionSplit::WhenThreadsWouldIdle;
  HostCpu host = detectHostCpu();
};

/// Loads the plan's code, which from then on runs with this process's rights. The executor keeps
/// the plan mapped.
std::unique_ptr<Executor> makeCpuExecutor(const Plan &plan, const CpuOptions &options = {});

} // namespace ingot
