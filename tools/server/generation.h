#pragma once

#include "tools/server/http/event_loop.h"
#include "tools/server/http/handler.h"
#include "tools/server/metrics.h"
#include "tools/server/openai/answer.h"
#include "tools/server/openai/request_error.h"

#include <atomic>
#include <unordered_set>

namespace ingot::server {

class Generation;

/// What the generations of one server share.
struct GenerationContext {
  http::EventLoop &loop;
  Metrics &metrics;
  openai::ServedModel &model;
  /// Each leaves this set as it ends.
  std::unordered_set<std::shared_ptr<Generation>> unfinished{};
};

/// One request for a completion or a chat, from its body to the end of its response. A worker
/// parses, renders and submits it; all else happens on the loop's thread.
class Generation : public std::enable_shared_from_this<Generation> {
public:
  static void start(GenerationContext &context, openai::Endpoint endpoint, std::string body,
                    const std::shared_ptr<http::Reply> &reply);

  /// Tells the client, and cancels what is still running.
  void fail(const openai::RequestError &error);

  /// For start().
  Generation(GenerationContext &context, std::shared_ptr<http::Reply> reply)
      : context_(context), reply_(std::move(reply)) {}

private:
  using Clock = std::chrono::steady_clock;

  struct Running {
    api::Stream stream;
    std::optional<double> lastTokenSeconds{};
  };

  /// Runs on a worker. Until it is done, the loop's thread leaves `job_` and `answer_` alone.
  std::vector<Running> submit(openai::Endpoint endpoint, std::string_view body);
  void begin(std::vector<Running> choices);
  void readEvents(size_t index);
  void observe(Running &choice, const ingot_event &event);
  void complete();
  void end();

  GenerationContext &context_;
  std::shared_ptr<http::Reply> reply_;
  Clock::time_point arrival_ = Clock::now();
  openai::Job job_;
  std::optional<openai::Answer> answer_;
  /// Empty before begin() and after end().
  std::vector<Running> choices_;
  bool streaming_ = false;
  std::atomic<bool> ended_ = false;
};

} // namespace ingot::server
