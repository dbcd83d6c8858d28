#pragma once

#include "runtime/plan/metadata.h"

#include <vector>

namespace ingot::dump {

/// All that the work of a step depends on.
struct StepShape {
  struct Sequence {
    int64_t firstPosition = 0;
    int64_t tokens = 0;
  };

  std::vector<Sequence> sequences;
  int64_t logitRows = 0;
  int64_t splitTokens = 0;

  int64_t tokens() const;
};

/// Counts, as doubles since a plan may claim any cost.
struct Work {
  double bytes = 0;
  double flops = 0;

  Work &operator+=(const Work &other);
  Work operator*(double times) const { return {bytes * times, flops * times}; }
};

/// The least that one dispatch does in that step. Nothing, if the plan gives no cost.
Work workOf(const fb::Kernel &kernel, const StepShape &step);

/// A step that stands for a phase, in the views that measure nothing.
struct TypicalStep {
  const char *phase;
  StepShape shape;

  /// "1 token after 1023".
  std::string description() const;
};

/// One token that sees 1024, and a prompt of 512; or as many as the limits allow.
std::vector<TypicalStep> typicalSteps(const fb::Limits &limits);

} // namespace ingot::dump
