#pragma once

#include "runtime/device/executor.h"
#include "tools/dump/work.h"

#include <string>

namespace ingot::dump {

/// Where the time of one phase of a benchmark went.
struct Profile {
  struct Kernel {
    const fb::Kernel *kernel = nullptr;
    int64_t runs = 0;
    double seconds = 0;
    Work work{};
  };

  struct TracedStep {
    StepShape shape;
    StepTimes::Clock::time_point start;
    StepTimes::Clock::time_point end;
    StepTimes times;
  };

  /// Those that ran, the slowest first.
  std::vector<Kernel> ranking() const;
  Kernel total() const;

  std::string phase;
  int64_t steps = 0;
  /// Sums over all the steps, for each of the program's kernels.
  std::vector<Kernel> kernels{};
  /// The first kTracedSteps.
  std::vector<TracedStep> trace{};
};

constexpr size_t kTracedSteps = 128;

/// Passes steps on to another executor, and while it records, times their dispatches. What it is
/// made from must outlive it. Not thread-safe.
class Profiler final : public Executor {
public:
  Profiler(Executor &executor, const fb::Program &program)
      : executor_(executor), program_(program) {}

  /// Adds later steps to `profile`. Null stops that.
  void recordInto(Profile *profile) { profile_ = profile; }

  void run(Step step) override;

  const ExecutorLimits &limits() const override { return executor_.limits(); }
  int32_t briefPrefillTokens() const override { return executor_.briefPrefillTokens(); }
  std::span<const float> logits(int32_t row) const override { return executor_.logits(row); }
  std::optional<int32_t> drawnToken(int32_t row) const override {
    return executor_.drawnToken(row);
  }

private:
  Executor &executor_;
  const fb::Program &program_;
  Profile *profile_ = nullptr;
};

} // namespace ingot::dump
