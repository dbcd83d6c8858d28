#pragma once

#include "tools/cli/commands.h"
#include "tools/server/openai/answer.h"
#include "tools/server/openai/request_error.h"

namespace ingot::cli {

/// One line of a --requests file, from its text to its result. Any failure becomes its result. Not
/// thread-safe.
class RequestLine {
public:
  /// Submits the line's choices. The plan must outlive it, and `flags` give its defaults.
  RequestLine(size_t number, std::string_view text, const RunFlags &flags, const api::Plan &plan,
              api::Engine &engine, const std::function<void()> &wake);
  RequestLine(const RequestLine &) = delete;
  RequestLine &operator=(const RequestLine &) = delete;

  /// Takes the events that are ready, without waiting.
  void read();

  /// The choices that it holds in the engine. 0 once it has its result.
  size_t open() const { return streams_.size(); }

  size_t number() const { return number_; }
  const std::optional<openai::RequestError> &error() const { return error_; }

  /// One line of JSON, in OpenAI's batch format if the request was.
  std::string result() const;

private:
  void parse(std::string_view text, const RunFlags &flags, const api::Plan &plan);
  void fail(const std::exception &error);

  size_t number_;
  /// The JSON of a batch line's `custom_id`.
  std::optional<std::string> customId_;
  openai::Job job_;
  std::optional<openai::Answer> answer_;
  std::vector<api::Stream> streams_;
  std::optional<openai::RequestError> error_;
};

} // namespace ingot::cli
