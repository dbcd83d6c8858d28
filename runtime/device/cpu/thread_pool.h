#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <thread>
#include <vector>

namespace ingot {

/// What a ThreadPool runs: phases in order, each a set of independent tasks.
class PhasedWork {
public:
  static constexpr int32_t kNoTask = -1;

  virtual ~PhasedWork() = default;

  /// `previousTask` is the one that this thread ran last in this phase of this run, or kNoTask.
  virtual void runTask(int thread, size_t phase, int32_t task, int32_t previousTask) noexcept = 0;
};

/// Persistent threads, of which the caller of run() is thread 0. Not thread-safe.
///
/// Every task of every run gets the next number of one 64-bit count, its ticket, so a phase is a
/// range of tickets. All shared state is ticket numbers that only grow. Nothing is ever reset, and
/// a thread that wakes up phases or runs late finds its tickets taken and moves on. So a phase
/// waits for its tasks, never for threads.
class ThreadPool {
public:
  ThreadPool(int threads, size_t maxPhases);
  ~ThreadPool();

  /// Runs `taskCounts[i]` tasks, at least 1, in phase i. Each sees all that earlier phases wrote,
  /// and runs in KernelFloatMode. Allocates nothing.
  void run(PhasedWork &work, std::span<const int32_t> taskCounts);

private:
  /// Alone on a pair of cache lines, since x86 prefetches lines in pairs.
  struct alignas(128) Counter {
    std::atomic<uint64_t> value = 0;
  };

  struct Phase {
    size_t index;
    uint64_t begin;
    uint64_t end;
  };

  static constexpr uint64_t kStop = UINT64_MAX;

  void publish(uint64_t runEnd);
  void stop();
  void serve(int thread);
  uint64_t awaitRunAfter(uint64_t runEnd);
  void awaitFinished(uint64_t tickets) const;
  void takePart(int thread, uint64_t runEnd);
  void runPhase(int thread, const Phase &phase);
  uint64_t drainShare(int thread, size_t owner, const Phase &phase, int32_t &previousTask);

  /// How many tasks have finished. A phase may start when this reaches its first ticket.
  Counter finished_;
  /// The ticket after the latest run's last, or kStop.
  Counter runEnd_;
  /// For each thread, the ticket after the last one taken from its share of a phase.
  std::vector<Counter> cursors_;
  /// The first ticket of each phase of the latest run, then the run's end.
  std::vector<std::atomic<uint64_t>> bounds_;
  /// Read only while holding a ticket, which keeps the run from ending.
  PhasedWork *work_ = nullptr;

  std::atomic<int> sleepers_ = 0;
  /// A futex. Signalling a condition variable could block on a descheduled sleeper.
  std::atomic<uint32_t> wakeUps_ = 0;
  std::vector<std::thread> workers_;
};

} // namespace ingot
