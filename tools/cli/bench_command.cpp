#include "runtime/engine/stepper.h"
#include "runtime/support/error.h"
#include "runtime/support/json.h"
#include "tools/cli/loading.h"
#include "tools/cli/stopwatch.h"
#include "tools/cli/streams.h"

#include <algorithm>
#include <random>

namespace ingot::cli {
namespace {

constexpr int32_t kDefaultPrefill = 512;
constexpr int32_t kDefaultDecode = 128;

/// Sequences of random tokens that grow together. Nothing is sampled.
class Workload {
public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run should get the same ids.
  Workload(Executor &executor, int32_t batch)
      : vocabSize_(executor.limits().vocabSize), pool_(executor.limits()), stepper_(executor) {
    sequences_.reserve(batch);
    for (int32_t i = 0; i < batch; ++i)
      views_.push_back(&sequences_.emplace_back(pool_, std::vector<int32_t>()));
  }

  /// Adds `count` tokens to each sequence and computes them, with logits only for the last.
  void feed(int32_t count) {
    for (Sequence &sequence : sequences_)
      for (int32_t i = 0; i < count; ++i)
        sequence.append(static_cast<int32_t>(random_() % vocabSize_));
    for (size_t behind = count == 0 ? 0 : sequences_.size(); behind != 0;)
      behind -= stepper_.step(views_).size();
  }

  void truncate(int32_t length) {
    for (Sequence &sequence : sequences_)
      sequence.truncate(length);
  }

private:
  int32_t vocabSize_;
  std::mt19937 random_;
  PagePool pool_;
  Stepper stepper_;
  std::vector<Sequence> sequences_;
  std::vector<Sequence *> views_;
};

/// From a context of `depth`, each sequence takes `feeds` times `tokensPerFeed` tokens.
struct Phase {
  const char *name;
  int32_t depth;
  int32_t feeds;
  int32_t tokensPerFeed;

  int32_t tokens() const { return feeds * tokensPerFeed; }
};

/// Tokens per second, over all sequences, for each repeat.
std::vector<double> measure(Executor &executor, const Phase &phase, const BenchFlags &flags) {
  // Enough to touch every weight and wake every thread.
  constexpr int32_t kWarmUpFeeds = 8;
  Workload workload(executor, flags.batch);
  workload.feed(phase.depth);
  const auto secondsFor = [&](int32_t feeds) {
    workload.truncate(phase.depth);
    Stopwatch stopwatch;
    for (int32_t i = 0; i < feeds; ++i)
      workload.feed(phase.tokensPerFeed);
    return stopwatch.lap();
  };
  secondsFor(std::min(phase.feeds, kWarmUpFeeds));
  std::vector<double> rates(flags.repeat);
  for (double &rate : rates)
    rate = static_cast<double>(phase.tokens()) * flags.batch / secondsFor(phase.feeds);
  return rates;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

} // namespace

void bench(const std::string &planPath, const ExecutionFlags &execution, const BenchFlags &flags) {
  const Plan plan = Plan::open(planPath);
  const int32_t limit = contextLimit(plan, execution);
  const int32_t prefill = flags.prefill.value_or(std::min(kDefaultPrefill, limit));
  const int32_t decode = flags.decode.value_or(std::clamp(limit - flags.depth, 1, kDefaultDecode));
  if (prefill == 0 && decode == 0)
    fail(ErrorKind::Usage, "--prefill and --decode are both 0, which leaves nothing to measure");
  if (const int64_t most = std::min(plan.limits().max_batch(), plan.limits().max_step_tokens());
      flags.batch > most)
    refuse("--batch is {}, but a step of {} holds {} sequences. Lower it, or recompile with a "
           "larger --max-batch.",
           flags.batch, plan.name(), most);

  const int64_t context =
      std::max<int64_t>(prefill, decode == 0 ? 0 : int64_t{flags.depth} + decode);
  const std::unique_ptr<Executor> executor = loadExecutor(plan, execution, context, flags.batch);
  const int threads = threadCount(execution);

  Json report = {{"prefill", prefill},   {"decode", decode},       {"depth", flags.depth},
                 {"batch", flags.batch}, {"repeat", flags.repeat}, {"threads", threads}};
  for (const Phase &phase :
       {Phase{"prefill", 0, 1, prefill}, Phase{"decode", flags.depth, decode, 1}}) {
    const std::vector<double> rates =
        phase.tokens() == 0 ? std::vector<double>() : measure(*executor, phase, flags);
    report[fmt::format("{}_tokens_per_s", phase.name)] =
        rates.empty() ? Json() : Json(median(rates));
    report[fmt::format("{}_samples", phase.name)] = rates;
    if (flags.json || rates.empty())
      continue;
    const auto [slowest, fastest] = std::minmax_element(rates.begin(), rates.end());
    print(fmt::format("{:<7} {:9.1f} tokens/s ({:.1f} to {:.1f}): {} tokens from depth {}, batch "
                      "{}, {} threads\n",
                      phase.name, median(rates), *slowest, *fastest, phase.tokens(), phase.depth,
                      flags.batch, threads));
  }
  if (flags.json)
    print(report.dump() + '\n');
}

} // namespace ingot::cli
