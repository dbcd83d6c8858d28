#pragma once

#include "runtime/device/executor.h"
#include "runtime/device/gpu/weight_upload.h"

namespace ingot {

struct GpuOptions {
  /// The longest sequence, within the plan's limit, which is the default.
  std::optional<int64_t> maxContext{};
  /// If given, the context shrinks as far as this where the device lacks room for `maxContext`.
  std::optional<int64_t> leastContext{};
  /// The KV pool holds this many sequences of `maxContext` tokens.
  int32_t sequences = 1;
  /// A budget for the weights, the arena and the KV pool together.
  std::optional<uint64_t> memoryBytes{};
  /// Launches kernels one by one, and waits for each.
  bool eager = false;
  uint64_t uploadChunkBytes = UploadOptions().chunkBytes;
};

/// Loads the plan onto one of the driver's devices. Whatever can refuse it (the architecture, the
/// driver's version, memory, the code, the graphs) does so before any weight is uploaded.
///
/// Any thread may use the executor, one at a time. After a driver error every later step fails.
std::unique_ptr<Executor> makeGpuExecutor(const Plan &plan, const GpuDriver &driver,
                                          const GpuInfo &gpu, const GpuOptions &options = {});

} // namespace ingot
