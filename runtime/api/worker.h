#pragma once

#include "runtime/api/dispatcher.h"
#include "runtime/api/loading.h"

#include <future>
#include <thread>

namespace ingot::capi {

/// The thread that loads a plan, runs its requests and frees it, so that the device never changes
/// the state of a caller's thread. It sleeps when it has no request. Thread-safe.
class Worker {
public:
  /// Waits for the load.
  Worker(std::shared_ptr<const Model> model, const ingot_engine_options &options);
  Worker(const Worker &) = delete;
  Worker &operator=(const Worker &) = delete;
  /// Cancels every request.
  ~Worker();

  const Model &model() const { return *model_; }
  const ingot_engine_info &info() const { return info_; }
  ingot_stats stats() const;

  /// Refuses a job that could never run, and throws QueueFull.
  void submit(Submission submission);
  void countTurnedAway();

private:
  void run(const ingot_engine_options &options, std::promise<void> loaded) noexcept;
  void describe(const LoadedPlan &plan, const PoolRequest &pool);
  void serve(Dispatcher &dispatcher) noexcept;
  void report(Dispatcher &dispatcher) noexcept;

  // Constant once the constructor has returned.
  std::shared_ptr<const Model> model_;
  std::string device_;
  std::string deviceName_;
  ingot_engine_info info_{};
  uint64_t mostUnfinished_ = UINT64_MAX;
  const Engine *engine_ = nullptr;

  mutable std::mutex mutex_;
  std::condition_variable hasWork_;
  std::list<Submission> submitted_;
  bool closing_ = false;
  uint64_t unfinished_ = 0;
  uint64_t turnedAway_ = 0;
  ingot_stats stats_{};

  std::thread thread_;
};

} // namespace ingot::capi
