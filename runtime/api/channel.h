#pragma once

#include <ingot/ingot.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace ingot::capi {

constexpr float kNoLogprob = std::numeric_limits<float>::quiet_NaN();

/// Any event of a stream but its last.
struct Event {
  ingot_event_type type;
  ingot_token token{-1, kNoLogprob};
  std::vector<ingot_token> top{};
  std::string text{};
  int64_t toolCall = 0;
  std::string toolCallId{};
  double seconds = 0;
};

/// A stream's last event.
struct Ending {
  ingot_finish finish = INGOT_FINISH_NONE;
  ingot_status status = INGOT_OK;
  std::string text{};
  int64_t promptTokens = 0;
  int64_t cachedTokens = 0;
  int64_t generatedTokens = 0;
  int64_t reasoningTokens = 0;
  double queuedSeconds = 0;
  double seconds = 0;
};

/// Carries one request's events from the worker, which never waits, to one reader at a time.
/// Otherwise thread-safe.
class Channel {
public:
  /// Starts the request's clock.
  Channel(ingot_wake_callback wake, void *context) : wake_(wake), wakeContext_(context) {}

  double secondsAt(std::chrono::steady_clock::time_point time) const;

  /// Takes the events, and leaves the list empty.
  void publish(std::vector<Event> &events);
  void end(Ending ending) noexcept;

  /// As ingot_stream_next.
  const ingot_event *next(int64_t timeoutMs);

  /// The worker looks before each step.
  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }
  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }

  /// Waits for a call of `wake` that is in progress, and allows no more.
  void stopWaking();

private:
  void notify(bool wasEmpty) noexcept;
  void show(Event event);
  void show(const Ending &ending);

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<bool> cancelled_ = false;

  std::mutex mutex_;
  std::condition_variable ready_;
  std::deque<Event> unread_;
  /// Apart from the others, so that ending a stream cannot run out of memory.
  std::optional<Ending> ending_;

  /// Not `mutex_`, so that the reader whom a call wakes need not wait for it to return.
  std::mutex wakeMutex_;
  ingot_wake_callback wake_;
  void *wakeContext_;

  /// The reader's own: what it was last given, and what that points to.
  ingot_event shown_;
  Event current_{INGOT_EVENT_TEXT};
};

} // namespace ingot::capi
