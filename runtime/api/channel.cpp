#include "runtime/api/channel.h"

#include <algorithm>

namespace ingot::capi {
namespace {

ingot_event eventOf(ingot_event_type type, double seconds, const std::string &text) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the type is set below.
  ingot_event event{};
  event.size = sizeof event;
  event.type = type;
  event.seconds = seconds;
  event.text = {text.c_str(), text.size()};
  event.token = {-1, kNoLogprob};
  event.tool_call_id = "";
  return event;
}

} // namespace

double Channel::secondsAt(std::chrono::steady_clock::time_point time) const {
  return std::chrono::duration<double>(time - start_).count();
}

void Channel::publish(std::vector<Event> &events) {
  if (events.empty())
    return;
  const double now = secondsAt(std::chrono::steady_clock::now());
  for (Event &event : events)
    event.seconds = now;
  std::unique_lock lock(mutex_);
  const bool wasEmpty = unread_.empty();
  unread_.insert(unread_.end(), std::move_iterator(events.begin()),
                 std::move_iterator(events.end()));
  lock.unlock();
  events.clear();
  notify(wasEmpty);
}

void Channel::end(Ending ending) noexcept {
  ending.seconds = secondsAt(std::chrono::steady_clock::now());
  std::unique_lock lock(mutex_);
  const bool wasEmpty = unread_.empty();
  ending_ = std::move(ending);
  lock.unlock();
  notify(wasEmpty);
}

void Channel::notify(bool wasEmpty) noexcept {
  if (!wasEmpty)
    return;
  ready_.notify_one();
  const std::lock_guard lock(wakeMutex_);
  if (wake_)
    wake_(wakeContext_);
}

void Channel::stopWaking() {
  const std::lock_guard lock(wakeMutex_);
  wake_ = nullptr;
}

const ingot_event *Channel::next(int64_t timeoutMs) {
  // Longer would overflow the clock's nanoseconds.
  constexpr std::chrono::milliseconds kCentury = std::chrono::years(100);
  const auto hasEvent = [&] { return !unread_.empty() || ending_; };
  std::unique_lock lock(mutex_);
  if (timeoutMs < 0)
    ready_.wait(lock, hasEvent);
  else if (timeoutMs > 0)
    ready_.wait_for(lock, std::min(std::chrono::milliseconds(timeoutMs), kCentury), hasEvent);
  if (!hasEvent())
    return nullptr;
  if (unread_.empty()) {
    show(*ending_);
  } else {
    show(std::move(unread_.front()));
    unread_.pop_front();
  }
  return &shown_;
}

void Channel::show(Event event) {
  current_ = std::move(event);
  shown_ = eventOf(current_.type, current_.seconds, current_.text);
  shown_.token = current_.token;
  shown_.top = current_.top.data();
  shown_.top_count = current_.top.size();
  shown_.tool_call = current_.toolCall;
  shown_.tool_call_id = current_.toolCallId.c_str();
}

void Channel::show(const Ending &ending) {
  shown_ = eventOf(ending.status == INGOT_OK ? INGOT_EVENT_END : INGOT_EVENT_ERROR, ending.seconds,
                   ending.text);
  shown_.finish = ending.finish;
  shown_.status = ending.status;
  shown_.prompt_tokens = ending.promptTokens;
  shown_.cached_tokens = ending.cachedTokens;
  shown_.generated_tokens = ending.generatedTokens;
  shown_.reasoning_tokens = ending.reasoningTokens;
  shown_.queued_seconds = ending.queuedSeconds;
}

} // namespace ingot::capi
