#include "tests/runtime/engine/answers.h"

#include <algorithm>
#include <ostream>

namespace ingot::test {

std::ostream &operator<<(std::ostream &stream, const ScoredToken &scored) {
  stream << fmt::format("{} at {}", scored.token, scored.logprob.value_or(1));
  for (const auto [token, logprob] : scored.alternatives)
    stream << fmt::format(" ({} at {})", token, logprob);
  return stream;
}

std::vector<int32_t> Answer::tokens() const {
  std::vector<int32_t> ids(generated.size());
  std::ranges::transform(generated, ids.begin(), &ScoredToken::token);
  return ids;
}

void Answers::step() {
  for (const EngineEvent &event : engine_.step()) {
    Answer &answer = answers_[event.request];
    const bool inPrompt = event.kind == EngineEvent::Kind::PromptToken;
    if (answer.finish != FinishReason::NotYet || (inPrompt && !answer.generated.empty()))
      throw std::logic_error("an event comes too late");
    if (event.kind != EngineEvent::Kind::NoToken)
      (inPrompt ? answer.prompt : answer.generated)
          .push_back(
              {event.token, event.logprob, {event.alternatives.begin(), event.alternatives.end()}});
    if (event.counts.generated != std::ssize(answer.generated))
      throw std::logic_error("an event miscounts the generated tokens");
    answer.finish = event.finish;
    answer.counts = event.counts;
    answer.error = event.error ? event.error->what() : "";
  }
}

void Answers::finish() {
  while (!engine_.idle()) {
    const int64_t before = engine_.statistics().steps;
    step();
    if (engine_.statistics().steps == before)
      throw std::logic_error("the engine is stuck");
  }
}

const Answer &Answers::to(EngineRequest request) {
  const RequestId id = engine_.submit(std::move(request));
  finish();
  return answers_[id];
}

} // namespace ingot::test
