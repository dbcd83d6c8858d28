#include "tools/dump/profiler.h"

namespace ingot::dump {

std::vector<Profile::Kernel> Profile::ranking() const {
  std::vector<Kernel> ran = kernels;
  std::erase_if(ran, [](const Kernel &kernel) { return kernel.runs == 0; });
  std::ranges::sort(ran, std::greater(), &Kernel::seconds);
  return ran;
}

Profile::Kernel Profile::total() const {
  Kernel sum;
  for (const Kernel &kernel : kernels) {
    sum.runs += kernel.runs;
    sum.seconds += kernel.seconds;
    sum.work += kernel.work;
  }
  return sum;
}

void Profiler::run(Step step) {
  if (!profile_)
    return executor_.run(step);
  Profile::TracedStep timed;
  timed.start = StepTimes::Clock::now();
  timed.times = executor_.runTimed(step);
  timed.end = StepTimes::Clock::now();

  timed.shape.splitTokens = timed.times.splitTokens;
  for (const StepSequence &sequence : step) {
    timed.shape.sequences.push_back({sequence.firstPosition, std::ssize(sequence.tokens)});
    timed.shape.logitRows += sequence.logitRows;
  }
  profile_->kernels.resize(list(program_.kernels()).size());
  for (const auto &[index, start, end] : timed.times.dispatches) {
    const uint32_t kernel = program_.dispatches()->Get(index)->kernel();
    Profile::Kernel &sum = profile_->kernels[kernel];
    sum.kernel = program_.kernels()->Get(kernel);
    ++sum.runs;
    sum.seconds += std::chrono::duration<double>(end - start).count();
    sum.work += workOf(*sum.kernel, timed.shape);
  }
  ++profile_->steps;
  if (profile_->trace.size() < kTracedSteps)
    profile_->trace.push_back(std::move(timed));
}

} // namespace ingot::dump
