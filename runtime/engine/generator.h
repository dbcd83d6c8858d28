#pragma once

#include "runtime/engine/sampler.h"
#include "runtime/engine/stepper.h"

#include <list>
#include <optional>
#include <random>

namespace ingot {

struct GenerationRequest {
  std::vector<int32_t> prompt;
  /// By default, until the context is full.
  std::optional<int32_t> maxTokens{};
  std::vector<int32_t> endOfTextIds{};
  SamplingOptions sampling{};
  uint64_t seed = 0;
};

enum class Finish { NotYet, EndOfText, MaxTokens, ContextFull };

struct GeneratedToken {
  /// What add() returned.
  int64_t request;
  /// With Finish::EndOfText, the end-of-text id itself.
  int32_t token;
  Finish finish;
};

/// Continues several prompts at once. A request's tokens do not depend on the others. Holds no
/// tensors. Not thread-safe.
class Generator {
public:
  /// Takes all of the executor's pages. The executor must outlive it.
  Generator(Executor &executor, Sampler sampler);

  /// Refuses a bad request, which leaves the others undisturbed. Returns its number, from 0.
  int64_t add(GenerationRequest request);

  bool done() const { return running_.empty(); }

  /// Runs one step. Returns a token for each request that got one, valid until the next step.
  std::span<const GeneratedToken> step();

private:
  struct Running {
    int64_t number;
    Sequence sequence;
    int32_t tokensLeft;
    std::vector<int32_t> endOfTextIds;
    SamplingOptions sampling;
    /// The standard fixes this engine's output, unlike that of its distributions.
    std::mt19937_64 random;
    /// The random bits of the next token, whether the device or the host draws it.
    uint64_t nextDraw = 0;
    Finish finish = Finish::NotYet;
  };

  void prepareDraw(Running &running) const;
  GeneratedToken extend(Running &running, int32_t row);

  Executor &executor_;
  ExecutorLimits limits_;
  Sampler sampler_;
  PagePool pool_;
  Stepper stepper_;
  int64_t added_ = 0;
  std::list<Running> running_;
  /// Views of `running_` and the result, kept so that a step need not allocate them.
  std::vector<Running *> requests_;
  std::vector<Sequence *> sequences_;
  std::vector<GeneratedToken> generated_;
};

} // namespace ingot
