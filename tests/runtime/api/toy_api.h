#pragma once

#include "tests/runtime/plan/toy_plan.h"

#include <gmock/gmock.h>
#include <ingot/ingot.hpp>

#include <future>

namespace ingot::test {

/// The toy model's tokens. "é" is Lead then Trail. The model likes each id more than the one
/// before.
enum Token : int32_t { Bos, Eos, A, B, Open, Close, Lead, Trail, Think, EndThink, Padding };

/// All that a stream gave.
struct Outcome {
  std::vector<ingot_event_type> types;
  std::vector<ingot_token> promptTokens;
  std::vector<int32_t> ids;
  std::vector<float> logprobs;
  std::vector<std::vector<ingot_token>> tops;
  std::vector<std::string> pieces;
  std::string text;
  std::string reasoning;
  /// Its pointers are stale.
  ingot_event last;
  std::string lastText;
};

Outcome readToEnd(api::Stream &stream);

/// A greedy request after "ab" that makes the toy model say these different tokens, round and
/// round.
api::Request saying(const std::vector<int32_t> &tokens, int64_t maxTokens);

/// Keeps an engine's thread inside the first wake-up of a request, until it is released.
class Pause {
public:
  explicit Pause(api::Engine &engine);
  ~Pause() { release(); }

  void release();
  api::Stream &stream() { return *stream_; }

private:
  std::promise<void> reached_;
  std::promise<void> released_;
  bool hasPaused_ = false;
  bool hasReleased_ = false;
  std::optional<api::Stream> stream_;
};

/// The toy plan, with a tokenizer and a chat template. The template joins the users' messages, and
/// opens the thinking if `open` is true.
class ApiTest : public testing::Test {
protected:
  ApiTest();

  /// These are made at first use, so a test may change `toy` and `options` before.
  api::Plan &plan();
  api::Engine &engine();

  Outcome answer(const api::Request &request);

  ToyPlan toy;
  ingot_engine_options options{};

private:
  std::optional<api::Plan> plan_;
  std::optional<api::Engine> engine_;
};

/// EXPECT_THAT([&] { ... }, failsAt(status, "field", "part of the message")).
inline auto failsAt(ingot_status status, const std::string &field, const std::string &message) {
  using testing::Property;
  return testing::Throws<api::Error>(testing::AllOf(
      Property(&api::Error::status, status), Property(&api::Error::field, testing::StrEq(field)),
      Property(&api::Error::what, testing::HasSubstr(message))));
}

} // namespace ingot::test
