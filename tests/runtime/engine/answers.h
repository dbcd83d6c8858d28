#pragma once

#include "runtime/engine/engine.h"

#include <iosfwd>
#include <map>

namespace ingot::test {

/// All that an event says of a token.
struct ScoredToken {
  int32_t token;
  std::optional<float> logprob;
  std::vector<TokenLogprob> alternatives;

  bool operator==(const ScoredToken &) const = default;
};

/// With every bit of its logprobs.
std::ostream &operator<<(std::ostream &stream, const ScoredToken &scored);

struct Answer {
  std::vector<ScoredToken> prompt;
  std::vector<ScoredToken> generated;
  FinishReason finish = FinishReason::NotYet;
  TokenCounts counts;
  std::string error;

  std::vector<int32_t> tokens() const;
};

/// Steps an engine, and gathers each request's events. Throws std::logic_error at one that is out
/// of order.
class Answers {
public:
  explicit Answers(Engine &engine) : engine_(engine) {}

  void step();

  /// Steps until the engine is idle.
  void finish();

  /// Submits the request, and finishes.
  const Answer &to(EngineRequest request);

  const Answer &operator[](RequestId request) { return answers_[request]; }

private:
  Engine &engine_;
  std::map<RequestId, Answer> answers_;
};

} // namespace ingot::test
