#pragma once

#include "kernels/common/kernel_emitter.h"

namespace ingot::kernels {

/// Stores one token's keys or values in its slot, a chunk of columns at a time.
class CacheWriter {
public:
  CacheWriter(KernelEmitter &e, llm::CacheWriteOp op, Val token);

  /// For a cache of floats.
  void write(Val column, Val chunk);
  /// For a cache of i8. Each lane of `largest` is the largest magnitude in that lane's head.
  void write(Val column, Val chunk, Val largest);

private:
  void storeLanes(Val column, Val stored);
  Ptr stripOf(Val column) const { return firstStrip_ + column / headSize_ * kv_.head; }

  KernelEmitter &e_;
  llm::CacheWriteOp op_;
  KvLayout kv_;
  int64_t headSize_;
  int64_t width_;
  Ptr firstStrip_;
  Val inStrip_;
};

} // namespace ingot::kernels
