#pragma once

#include "runtime/engine/engine.h"
#include "runtime/engine/sampler.h"

#include <random>

namespace ingot {

struct GenerationRequest {
  std::vector<int32_t> prompt;
  std::optional<int32_t> maxTokens{};
  std::vector<int32_t> endOfTextIds{};
  SamplingOptions sampling{};
  uint64_t seed = 0;
};

using Finish = FinishReason;
using GeneratedToken = EngineEvent;

/// The engine as `ingot run` calls it. Not thread-safe.
class Generator {
public:
  Generator(Executor &executor, Sampler sampler)
      : executor_(executor), sampler_(std::move(sampler)) {}

  /// Takes one request only.
  void add(const GenerationRequest &request) {
    engine_.emplace(executor_,
                    EngineOptions{.hasToken = [&](int32_t id) { return sampler_.hasToken()[id]; },
                                  .endOfTextIds = request.endOfTextIds});
    engine_->submit({.prompt = request.prompt,
                     .maxTokens = request.maxTokens,
                     .sampling = request.sampling,
                     .seed = request.seed});
  }

  bool done() const { return engine_->idle(); }

  std::span<const GeneratedToken> step() {
    const std::span<const EngineEvent> events = engine_->step();
    if (!events.empty() && events.back().error)
      throw Error(*events.back().error);
    return events;
  }

private:
  Executor &executor_;
  Sampler sampler_;
  std::optional<Engine> engine_;
};

} // namespace ingot
