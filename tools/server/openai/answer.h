#pragma once

#include "tools/server/openai/choice.h"

namespace ingot::openai {

/// Gathers the events of a job's choices into a response. Not thread-safe.
class Answer {
public:
  /// The job and the plan must outlive it. `model` is the name that the response gives.
  Answer(const Job &job, const api::Plan &plan, std::string model);

  /// Call it once for each choice, before that choice's events.
  void start(size_t index, const api::Stream &stream);

  /// Takes each of a choice's events once, in order. Throws a RequestError for INGOT_EVENT_ERROR.
  void add(size_t index, const ingot_event &event);

  bool finished(size_t index) const { return choices_[index].finish != INGOT_FINISH_NONE; }
  bool finished() const { return unfinished_ == 0; }

  /// Once finished: the response to a job without `stream`, as one line of JSON.
  std::string whole() const;

  /// For a job with `stream`: the JSON of the chunks that are due. Call it once after each run of
  /// a choice's events.
  std::vector<std::string> takeChunks(size_t index);

private:
  void addPromptToken(Choice &choice, const ingot_event &event) const;
  void addToken(Choice &choice, const ingot_event &event) const;
  void end(size_t index, const ingot_event &event);
  void cutChunk(size_t index);
  /// A response or a chunk, whose `choices` are these.
  std::string wrap(OrderedJson choices, bool withUsage) const;
  OrderedJson usage() const;

  const Job &job_;
  const api::Plan &plan_;
  std::string model_;
  std::string id_;
  int64_t created_;
  std::vector<Choice> choices_;
  size_t unfinished_;
  std::vector<std::string> chunks_;
};

} // namespace ingot::openai
