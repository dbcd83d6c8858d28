#include "runtime/engine/sampler.h"
#include "runtime/engine/scheduler.h"
#include "runtime/support/error.h"
#include "runtime/support/json.h"
#include "runtime/support/text_format.h"
#include "tools/cli/loading.h"
#include "tools/cli/stopwatch.h"
#include "tools/cli/streams.h"

#include <algorithm>
#include <list>
#include <random>
#include <set>

namespace ingot::cli {
namespace {

constexpr int32_t kDefaultPrefill = 512;
constexpr int32_t kDefaultDecode = 128;

/// Sequences of random tokens that grow together. Each step picks its likeliest tokens, as `run`
/// does, but they are not fed back.
class Workload {
public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run should get the same ids.
  Workload(Executor &executor, int32_t batch, int32_t depth)
      : executor_(executor), sampler_(executor.limits().vocabSize),
        pool_(executor.limits(), /*cachesPrefixes=*/true), scheduler_(executor, {}),
        starts_(batch, std::vector<int32_t>(depth)) {
    for (std::vector<int32_t> &start : starts_)
      std::ranges::generate(start, [&] { return randomToken(); });
  }

  /// Takes each sequence back to its first `depth` tokens, most of which the prefix cache has.
  void restart() {
    for (Sequence &sequence : sequences_)
      scheduler_.remove(sequence);
    sequences_.clear();
    for (const std::vector<int32_t> &start : starts_) {
      Sequence &sequence = sequences_.emplace_back(pool_, std::ssize(sequences_), start);
      sequence.setDraw(sampler_.deviceDraw({}, 0));
      scheduler_.add(sequence);
    }
    feed(0);
  }

  /// Adds `count` tokens to each sequence and computes them, with logits only for the last.
  void feed(int32_t count) {
    for (Sequence &sequence : sequences_)
      for (int32_t i = 0; i < count; ++i)
        sequence.append(randomToken());
    while (std::ranges::any_of(sequences_, &Sequence::pending))
      for (const Scheduler::Chunk &chunk : scheduler_.step())
        if (chunk.rows != 0 && !executor_.drawnToken(chunk.firstRow))
          sampler_.sample(executor_.logits(chunk.firstRow), {}, 0);
  }

private:
  int32_t randomToken() { return static_cast<int32_t>(random_() % pool_.limits.vocabSize); }

  Executor &executor_;
  Sampler sampler_;
  std::mt19937 random_;
  PagePool pool_;
  Scheduler scheduler_;
  std::vector<std::vector<int32_t>> starts_;
  std::list<Sequence> sequences_;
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
  Workload workload(executor, flags.batch, phase.depth);
  const auto secondsFor = [&](int32_t feeds) {
    workload.restart();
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

/// The least that a step of the phase reads, on average: each weight once, and each sequence's KV.
/// A table that is only indexed by token gives one row, which is left out.
uint64_t bytesPerStep(const Plan &plan, const fb::Program &program, const Phase &phase,
                      int32_t batch) {
  const auto isTokenIds = [&](const fb::Binding *binding) {
    return binding->space() == fb::Space::Input &&
           program.inputs()->Get(binding->index())->kind() == fb::InputKind::TokenIds;
  };
  std::set<uint32_t> read;
  for (const fb::Dispatch *dispatch : list(program.dispatches())) {
    const auto &bindings = list(dispatch->bindings());
    if (std::any_of(bindings.begin(), bindings.end(), isTokenIds))
      continue;
    for (const fb::Binding *binding : bindings)
      if (binding->space() == fb::Space::Weight)
        read.insert(binding->index());
  }
  const uint64_t twiceMeanContext = uint64_t{2} * phase.depth + phase.tokens() + 1;
  uint64_t bytes =
      bytesPerPage(program) * batch * twiceMeanContext / 2 / plan.limits().page_tokens();
  for (const uint32_t index : read)
    bytes += program.weights()->Get(index)->size_bytes();
  return bytes;
}

} // namespace

void bench(const std::string &planPath, const ExecutionFlags &execution, const BenchFlags &flags) {
  const Plan plan = Plan::open(planPath);
  const int32_t limit = contextLimit(plan.name(), plan.limits().max_context(), execution);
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
  const capi::LoadedPlan loaded = loadPlan(plan, execution, {context, flags.batch});
  const auto &[executor, program, gpu, threads] = loaded;
  const Phase decoding{"decode", flags.depth, decode, 1};

  Json report = {{"prefill", prefill},   {"decode", decode},       {"depth", flags.depth},
                 {"batch", flags.batch}, {"repeat", flags.repeat}, {"eager", execution.eager}};
  report["threads"] = gpu ? Json() : Json(threads);
  report["device"] = loaded.device();
  report["device_name"] = loaded.deviceName();
  report["decode_bytes_per_step"] =
      decode == 0 ? Json() : Json(bytesPerStep(plan, program, decoding, flags.batch));
  report["peak_bytes_per_s"] =
      gpu && gpu->peakBytesPerSecond ? Json(*gpu->peakBytesPerSecond) : Json();
  const std::string where = gpu ? printable(gpu->name) : fmt::format("{} threads", threads);
  for (const Phase &phase : {Phase{"prefill", 0, 1, prefill}, decoding}) {
    const std::vector<double> rates =
        phase.tokens() == 0 ? std::vector<double>() : measure(*executor, phase, flags);
    report[fmt::format("{}_tokens_per_s", phase.name)] =
        rates.empty() ? Json() : Json(median(rates));
    report[fmt::format("{}_samples", phase.name)] = rates;
    if (flags.json || rates.empty())
      continue;
    const auto [slowest, fastest] = std::minmax_element(rates.begin(), rates.end());
    print(fmt::format("{:<7} {:9.1f} tokens/s ({:.1f} to {:.1f}): {} tokens from depth {}, batch "
                      "{}, {}\n",
                      phase.name, median(rates), *slowest, *fastest, phase.tokens(), phase.depth,
                      flags.batch, where));
  }
  if (flags.json)
    print(report.dump() + '\n');
}

} // namespace ingot::cli
