#include "runtime/device/cpu/thread_pool.h"

#include "runtime/device/cpu/float_mode.h"
#include "runtime/support/error.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>

namespace ingot {
namespace {

/// Long enough to sample a token and start the next step, since waking a thread costs tens of
/// microseconds; short enough that an idle process uses no CPU.
constexpr std::chrono::milliseconds kSpinBetweenRuns(2);

/// One wait: pauses at first, then yields, in case the awaited thread needs this core.
class Backoff {
public:
  void wait() {
    if (pauses_ == kMaxPauses) {
      std::this_thread::yield();
      return;
    }
    ++pauses_;
#if defined(__x86_64__)
    _mm_pause();
#else
    asm volatile("isb"); // Unlike `yield`, this takes time on cores without SMT.
#endif
  }

private:
  /// Some tens of microseconds.
  static constexpr int kMaxPauses = 1024;
  int pauses_ = 0;
};

} // namespace

ThreadPool::ThreadPool(int threads, size_t maxPhases) : cursors_(threads), bounds_(maxPhases + 1) {
  try {
    for (int thread = 1; thread < threads; ++thread)
      workers_.emplace_back([this, thread] { serve(thread); });
  } catch (const std::exception &error) {
    stop();
    fail(ErrorKind::Machine, "cannot start {} threads: {}. Lower --threads.", threads,
         error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::run(PhasedWork &work, std::span<const int32_t> taskCounts) {
  if (taskCounts.empty())
    return;
  work_ = &work;
  uint64_t ticket = runEnd_.value.load(std::memory_order_relaxed);
  bounds_[0].store(ticket, std::memory_order_relaxed);
  for (size_t i = 0; i < taskCounts.size(); ++i)
    bounds_[i + 1].store(ticket += taskCounts[i], std::memory_order_relaxed);
  publish(ticket);

  const KernelFloatMode floatMode;
  takePart(0, ticket);
  awaitFinished(ticket);
}

void ThreadPool::publish(uint64_t runEnd) {
  // Sequentially consistent: either this sees the sleeper, or the sleeper sees the new run.
  runEnd_.value.store(runEnd);
  if (sleepers_.load() != 0) {
    ++wakeUps_;
    ::syscall(SYS_futex, &wakeUps_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }
}

void ThreadPool::stop() {
  publish(kStop);
  for (std::thread &worker : workers_)
    worker.join();
}

void ThreadPool::serve(int thread) {
  const KernelFloatMode floatMode;
  for (uint64_t runEnd = awaitRunAfter(0); runEnd != kStop; runEnd = awaitRunAfter(runEnd))
    takePart(thread, runEnd);
}

uint64_t ThreadPool::awaitRunAfter(uint64_t runEnd) {
  const auto published = [&] { return runEnd_.value.load() != runEnd; };
  const auto deadline = std::chrono::steady_clock::now() + kSpinBetweenRuns;
  for (Backoff backoff; !published(); backoff.wait()) {
    if (std::chrono::steady_clock::now() < deadline)
      continue;
    ++sleepers_;
    for (uint32_t seen = wakeUps_; !published(); seen = wakeUps_)
      ::syscall(SYS_futex, &wakeUps_, FUTEX_WAIT_PRIVATE, seen, nullptr);
    --sleepers_;
    break;
  }
  return runEnd_.value.load();
}

void ThreadPool::awaitFinished(uint64_t tickets) const {
  for (Backoff backoff; finished_.value.load(std::memory_order_acquire) < tickets;)
    backoff.wait();
}

void ThreadPool::takePart(int thread, uint64_t runEnd) {
  // A late thread may read the bounds of a newer run. It can tell: they lie beyond `runEnd`.
  uint64_t begin = bounds_[0].load(std::memory_order_relaxed);
  for (size_t index = 0; begin < runEnd; ++index) {
    const uint64_t end = bounds_[index + 1].load(std::memory_order_relaxed);
    if (end > runEnd)
      return;
    awaitFinished(begin);
    runPhase(thread, {index, begin, end});
    begin = end;
  }
}

void ThreadPool::runPhase(int thread, const Phase &phase) {
  int32_t previousTask = PhasedWork::kNoTask;
  // Its own share first, then what is left of the others'.
  size_t owner = thread;
  for (size_t visited = 0; visited < cursors_.size(); ++visited) {
    if (finished_.value.load(std::memory_order_relaxed) >= phase.end)
      return;
    // Reported once for each share, as every thread contends for this counter.
    if (const uint64_t ran = drainShare(thread, owner, phase, previousTask))
      finished_.value.fetch_add(ran, std::memory_order_release);
    if (++owner == cursors_.size())
      owner = 0;
  }
}

/// Runs tasks from `owner`'s share until none is left, and returns how many.
uint64_t ThreadPool::drainShare(int thread, size_t owner, const Phase &phase,
                                int32_t &previousTask) {
  // Rounded up, so that a lone task goes to the caller, which is sure to be awake.
  const auto boundary = [&](size_t share) {
    return phase.begin +
           ((phase.end - phase.begin) * share + cursors_.size() - 1) / cursors_.size();
  };
  const uint64_t first = boundary(owner);
  const uint64_t end = boundary(owner + 1);

  std::atomic<uint64_t> &cursor = cursors_[owner].value;
  uint64_t ran = 0;
  for (uint64_t seen = cursor.load(std::memory_order_relaxed);;) {
    const uint64_t ticket = std::max(seen, first);
    if (ticket >= end)
      return ran;
    if (!cursor.compare_exchange_weak(seen, ticket + 1, std::memory_order_relaxed))
      continue;
    const auto task = static_cast<int32_t>(ticket - phase.begin);
    work_->runTask(thread, phase.index, task, previousTask);
    previousTask = task;
    seen = ticket + 1;
    ++ran;
  }
}

} // namespace ingot
