#include "runtime/engine/stepper.h"

#include <algorithm>

namespace ingot {

std::span<const Stepper::CaughtUp> Stepper::step(std::span<Sequence *const> sequences) {
  const ExecutorLimits &limits = executor_.limits();
  chunks_.clear();
  owners_.clear();
  int32_t room = limits.maxStepTokens;
  for (const bool decoding : {true, false}) {
    for (size_t i = 0; i < sequences.size() && std::ssize(chunks_) < limits.maxBatch; ++i) {
      const int32_t pending = sequences[i]->pending();
      const int32_t count = std::min(pending, room);
      if (count == 0 || (pending == 1) != decoding)
        continue;
      chunks_.push_back(sequences[i]->nextChunk(count, count == pending ? 1 : 0));
      owners_.push_back(i);
      room -= count;
    }
  }

  executor_.run(chunks_);

  caughtUp_.clear();
  for (size_t i = 0; i < chunks_.size(); ++i) {
    sequences[owners_[i]]->advance(static_cast<int32_t>(chunks_[i].tokens.size()));
    if (chunks_[i].logitRows != 0)
      caughtUp_.push_back({owners_[i], static_cast<int32_t>(caughtUp_.size())});
  }
  return caughtUp_;
}

} // namespace ingot
