#pragma once

#include "runtime/device/gpu/weight_upload.h"
#include "runtime/device/load_limits.h"

namespace ingot {

struct GpuOptions {
  /// Its default share of memory is 90% of the device's, within what is free.
  PoolRequest pool{};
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
