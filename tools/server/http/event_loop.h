#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace boost::asio {
class io_context; // NOLINT(readability-identifier-naming)
}

namespace ingot::http {

/// One thread for all sockets, and a few workers for what would block it. All sleep when there is
/// nothing to do. Thread-safe.
class EventLoop {
public:
  using Task = std::function<void()>;

  EventLoop();
  ~EventLoop();

  /// Makes this the loop's thread until stop(). Then waits for the tasks that workers have begun.
  void run();
  void stop();

  /// Runs the task on the loop's thread, never within this call.
  void post(Task task);
  void postAfter(std::chrono::duration<double> delay, Task task);

  /// Runs the task, which must not throw, on a worker.
  void offload(Task task);

  /// Runs the task on the loop's thread for each SIGTERM and SIGINT. Call it before run().
  void onStopSignal(Task task);

  boost::asio::io_context &context();

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace ingot::http
