#include "tools/server/generation.h"

#include "runtime/support/log.h"
#include "tools/server/responses.h"

namespace ingot::server {
namespace {

using openai::RequestError;

std::string serverSentEvent(std::string_view data) { return fmt::format("data: {}\n\n", data); }

constexpr std::string_view kLastEvent = "[DONE]";

} // namespace

void Generation::start(GenerationContext &context, openai::Endpoint endpoint, std::string body,
                       const std::shared_ptr<http::Reply> &reply) {
  const auto self = std::make_shared<Generation>(context, reply);
  context.unfinished.insert(self);
  reply->onAbandoned([self] { self->end(); });
  context.loop.offload([self, endpoint, body = std::move(body)] {
    // Bodies whose clients have left must not pile up before the workers.
    if (self->ended_)
      return;
    http::EventLoop &loop = self->context_.loop;
    try {
      const auto choices = std::make_shared<std::vector<Running>>(self->submit(endpoint, body));
      loop.post([self, choices] { self->begin(std::move(*choices)); });
    } catch (const std::exception &error) {
      loop.post([self, failure = RequestError::from(error)] { self->fail(failure); });
    }
  });
}

std::vector<Generation::Running> Generation::submit(openai::Endpoint endpoint,
                                                    std::string_view body) {
  openai::ServedModel &model = context_.model;
  job_ = openai::Job::parse(body, endpoint, model.plan);
  answer_.emplace(job_, model.plan, model.resolve(job_.model));
  if (job_.choiceCount() > model.capacity)
    openai::reject(job_.n > 1 ? "n" : "prompt",
                   "makes {} choices, but this server holds at most {} at a time",
                   job_.choiceCount(), model.capacity);
  std::vector<Running> choices;
  for (size_t index = 0; index < job_.choiceCount() && !ended_; ++index) {
    const auto wake = [&loop = context_.loop, weak = weak_from_this(), index] {
      loop.post([weak, index] {
        if (const std::shared_ptr<Generation> self = weak.lock())
          self->readEvents(index);
      });
    };
    choices.push_back({job_.submit(model.engine, index, wake)});
    answer_->start(index, choices.back().stream);
  }
  return choices;
}

void Generation::begin(std::vector<Running> choices) {
  if (ended_)
    return;
  choices_ = std::move(choices);
  streaming_ = job_.stream;
  if (streaming_)
    reply_->startStream({200,
                         {{"Content-Type", "text/event-stream; charset=utf-8"},
                          {"Cache-Control", "no-cache"},
                          // Or nginx would hold the stream back.
                          {"X-Accel-Buffering", "no"}}});
  for (size_t index = 0; index < choices_.size(); ++index)
    readEvents(index);
}

void Generation::readEvents(size_t index) {
  if (choices_.empty() || answer_->finished(index))
    return;
  try {
    Running &choice = choices_[index];
    for (const ingot_event *event;
         !answer_->finished(index) && (event = choice.stream.tryNext());) {
      answer_->add(index, *event);
      observe(choice, *event);
    }
    if (streaming_) {
      std::string events;
      for (const std::string &chunk : answer_->takeChunks(index))
        events += serverSentEvent(chunk);
      reply_->write(events);
    }
    if (answer_->finished())
      complete();
  } catch (const std::exception &error) {
    // The request has passed every check. Only its stop ids can still be at fault, by leaving a
    // schema no way to go on.
    fail(job_.settings.stopTokenIds.empty() ? RequestError(500, error.what())
                                            : RequestError::from(error));
  }
}

void Generation::observe(Running &choice, const ingot_event &event) {
  Metrics &metrics = context_.metrics;
  const auto age = [&] { return std::chrono::duration<double>(Clock::now() - arrival_).count(); };
  if (event.type == INGOT_EVENT_TOKEN) {
    if (choice.lastTokenSeconds)
      metrics.timeBetweenTokens.Observe(event.seconds - *choice.lastTokenSeconds);
    else
      metrics.timeToFirstToken.Observe(age());
    choice.lastTokenSeconds = event.seconds;
  } else if (event.type == INGOT_EVENT_END) {
    metrics.queueTime.Observe(event.queued_seconds);
    metrics.requestDuration.Observe(age());
  }
}

void Generation::complete() {
  if (streaming_) {
    reply_->write(serverSentEvent(kLastEvent));
    reply_->endStream();
  } else if (job_.settings.logprobs) {
    // Logprobs can run to many megabytes, which would hold up every stream.
    respondFromWorker(context_.loop, reply_,
                      [self = shared_from_this()] { return self->answer_->whole(); });
  } else {
    reply_->send(jsonResponse(answer_->whole()));
  }
  end();
}

void Generation::fail(const RequestError &error) {
  if (ended_)
    return;
  if (error.status() == 500)
    log::write(log::Level::Error, error.what());
  if (streaming_) {
    reply_->write(serverSentEvent(error.body()) + serverSentEvent(kLastEvent));
    reply_->endStream();
  } else {
    reply_->send(errorResponse(error));
  }
  end();
}

void Generation::end() {
  ended_ = true;
  choices_.clear();
  context_.unfinished.erase(shared_from_this());
}

} // namespace ingot::server
