#include "tools/sim/driver/driver.h"

#include <algorithm>

namespace ingot::sim {

Handle Driver::createStream(bool blocking) {
  return streams_.add({currentDevice(), streamsCreated_++, blocking});
}

void Driver::destroyStream(Handle stream) {
  // Its queued work stays queued: destroying a stream does not wait.
  owned(streams_, stream);
  streams_.remove(stream);
}

/// The stream, with its clock moved past the work that it waits for without being told to.
Driver::Stream &Driver::orderedStream(Handle stream) {
  Device &device = current();
  if (stream == nullptr) {
    device.defaultStream.clock.merge(device.blockingStreams);
    return device.defaultStream;
  }
  Stream &found = owned(streams_, stream);
  if (found.blocking)
    found.clock.merge(device.defaultStream.clock);
  return found;
}

void Driver::submit(Handle stream, Work work) {
  Stream &target = orderedStream(stream);
  work.device = target.device;
  queue_.submit(target.id, target.clock, std::move(work));
  if (target.blocking)
    current().blockingStreams.merge(target.clock);
}

void Driver::synchronizeStream(Handle stream) { queue_.waitFor(orderedStream(stream).clock); }

void Driver::waitForEvent(Handle stream, Handle event) {
  orderedStream(stream).clock.merge(events_.at(event).clock); // The event may be any device's.
}

Handle Driver::createEvent() { return events_.add({currentDevice()}); }

void Driver::destroyEvent(Handle event) {
  owned(events_, event);
  events_.remove(event);
}

void Driver::recordEvent(Handle event, Handle stream) {
  owned(events_, event).clock = orderedStream(stream).clock;
}

void Driver::synchronizeEvent(Handle event) { queue_.waitFor(owned(events_, event).clock); }

void Driver::checkIdle(std::string_view subject,
                       const std::function<bool(const Work &)> &usesIt) const {
  if (const Work *work = queue_.findPending(usesIt))
    misuse(Status::InvalidValue, "a queued {} still uses {}; wait for it first", work->description,
           subject);
}

void Driver::checkIdle(std::string_view subject, Handle handle) const {
  checkIdle(subject,
            [&](const Work &work) { return std::ranges::count(work.handles, handle) > 0; });
}

} // namespace ingot::sim
