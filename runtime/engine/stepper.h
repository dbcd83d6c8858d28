#pragma once

#include "runtime/engine/sequence.h"

namespace ingot {

/// Packs the pending tokens of several sequences into steps, and runs them. Not thread-safe.
class Stepper {
public:
  /// A sequence with no pending token left, and the executor's row of logits for its last one.
  struct CaughtUp {
    size_t sequence;
    int32_t row;
  };

  explicit Stepper(Executor &executor) : executor_(executor) {}

  /// Runs one step, as full as the limits allow. Sequences with one pending token go first, so a
  /// long prompt cannot stall them. The result is valid until the next step.
  std::span<const CaughtUp> step(std::span<Sequence *const> sequences);

private:
  Executor &executor_;
  std::vector<StepSequence> chunks_;
  /// The sequence of each chunk.
  std::vector<size_t> owners_;
  std::vector<CaughtUp> caughtUp_;
};

} // namespace ingot
