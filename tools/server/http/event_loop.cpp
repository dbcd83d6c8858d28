#include "tools/server/http/event_loop.h"

#include "runtime/support/log.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

namespace ingot::http {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

/// Enough that a few huge prompts do not keep the others from being tokenized.
constexpr size_t kWorkers = 4;

} // namespace

struct EventLoop::State {
  asio::io_context context{1};
  asio::signal_set signals{context};
  asio::thread_pool workers{kWorkers};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  const auto keepRunning = asio::make_work_guard(state_->context);
  while (!state_->context.stopped()) {
    try {
      state_->context.run();
    } catch (const std::exception &error) {
      // Such as memory running out for one connection, which need not end the others.
      log::write(log::Level::Error, error.what());
    }
  }
  state_->workers.stop();
  state_->workers.join();
}

void EventLoop::stop() { state_->context.stop(); }

void EventLoop::post(Task task) { asio::post(state_->context, std::move(task)); }

void EventLoop::postAfter(std::chrono::duration<double> delay, Task task) {
  const auto timer = std::make_shared<asio::steady_timer>(
      state_->context, std::chrono::duration_cast<asio::steady_timer::duration>(delay));
  timer->async_wait([timer, task = std::move(task)](error_code) { task(); });
}

void EventLoop::offload(Task task) { asio::post(state_->workers, std::move(task)); }

void EventLoop::onStopSignal(Task task) {
  state_->signals.add(SIGTERM);
  state_->signals.add(SIGINT);
  state_->signals.async_wait([this, task = std::move(task)](error_code error, int) {
    if (error)
      return;
    onStopSignal(task);
    task();
  });
}

asio::io_context &EventLoop::context() { return state_->context; }

} // namespace ingot::http
