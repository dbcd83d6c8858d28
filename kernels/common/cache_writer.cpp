#include "kernels/common/cache_writer.h"

namespace ingot::kernels {

CacheWriter::CacheWriter(KernelEmitter &e, llm::CacheWriteOp op, Val token)
    : e_(e), op_(op), kv_(e.kvLayout(op.getType())), headSize_(op.getType().getHeadSize()),
      width_(llm::widthOf(op.getInput())) {
  mlir::Value cache = op.getCache();
  while (auto earlier = cache.getDefiningOp<llm::CacheWriteOp>())
    cache = earlier.getCache();
  const Val slot = (e.memory(op.getSlots()) + token).loadIndex();
  firstStrip_ = e.memory(cache) + slot / kv_.pageTokens * kv_.page +
                slot % kv_.pageTokens / kStrip * kv_.strip;
  inStrip_ = slot % kStrip;
}

void CacheWriter::write(Val column, Val chunk) {
  storeLanes(column, e_.roundTo(op_.getType().getStorage(), chunk));
}

void CacheWriter::write(Val column, Val chunk, Val largest) {
  // The scale is rounded up to a normal f16, and no code times it overflows one.
  constexpr int64_t kBitsBelowF16 = 0x1fff;
  const Val wanted = min(512, max(0x1p-14, largest * (1.0 / INT8_MAX)));
  const Val scale = ((wanted.bitcast(e_.i32) + kBitsBelowF16) & ~kBitsBelowF16).bitcast(e_.f32);
  storeLanes(column, e_.nearestInteger(min(INT8_MAX, max(-INT8_MAX, chunk / scale))).to(e_.i8));

  const Val bits = e_.roundTo(e_.f16, scale);
  const int64_t headsMayStart = headSize_ % chunk.lanes() == 0 ? 1 : chunk.lanes();
  for (int64_t lane = 0; lane < headsMayStart; ++lane)
    e_.when(equal((column + lane) % headSize_, 0) & (column + lane < width_), [&] {
      const Ptr scales = stripOf(column + lane) + kv_.scales(op_.getField());
      (scales.as(e_.i16) + inStrip_).store(bits[lane]);
    });
}

void CacheWriter::storeLanes(Val column, Val stored) {
  const bool transposed = op_.getField() == kv_.transposed;
  const int64_t dimensionStride = transposed ? kStrip : 1;
  const Val token = inStrip_ * (transposed ? 1 : kv_.paddedHead) +
                    (op_.getField() == llm::CacheField::Keys ? 0 : kv_.values);
  auto place = [&](Val at) { return stripOf(at) + token + at % headSize_ * dimensionStride; };

  const bool withinOneHead = headSize_ % stored.lanes() == 0;
  if (withinOneHead && !transposed) {
    place(column).store(stored);
    return;
  }
  for (int64_t lane = 0; lane < stored.lanes(); ++lane) {
    if (withinOneHead)
      (place(column) + lane * dimensionStride).store(stored[lane]);
    else
      e_.when(column + lane < width_, [&] { place(column + lane).store(stored[lane]); });
  }
}

} // namespace ingot::kernels
