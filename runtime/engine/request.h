#pragma once

#include "runtime/engine/sampling_options.h"
#include "runtime/support/error.h"

#include <memory>
#include <optional>

/// What goes into the engine, and what comes out.
namespace ingot {

using RequestId = int64_t;

/// For `n` choices, submit the prompt `n` times with different seeds: they share its pages.
struct EngineRequest {
  std::vector<int32_t> prompt;
  /// By default, until the context is full. 0 only computes the prompt.
  std::optional<int32_t> maxTokens{};
  /// Until it has generated this many, stop tokens and the end of the text are not sampled, unless
  /// the constraint allows nothing else.
  int32_t minTokens = 0;
  std::vector<int32_t> stopTokens{};
  /// Makes the model's end-of-text ids ordinary tokens.
  bool ignoreEndOfText = false;
  SamplingOptions sampling{};
  uint64_t seed = 0;
  /// If given, each generated token comes with its logprob and this many likeliest alternatives.
  std::optional<int32_t> logprobs{};
  /// The same for the prompt, in PromptToken events. It then takes nothing from the prefix cache.
  std::optional<int32_t> promptLogprobs{};
  std::unique_ptr<TokenConstraint> constraint{};
};

enum class FinishReason { NotYet, EndOfText, StopToken, MaxTokens, ContextFull, Failed };

/// Of the model's own distribution: before bias, penalties, masks and temperature.
struct TokenLogprob {
  int32_t token;
  float logprob;

  bool operator==(const TokenLogprob &) const = default;
};

struct TokenCounts {
  int32_t prompt = 0;
  /// Those of the prompt that came from the prefix cache.
  int32_t cached = 0;
  /// Counts a final stop token or end of text too.
  int32_t generated = 0;
};

/// A request's events come in order. The last, and no other, has a `finish`.
struct EngineEvent {
  enum class Kind {
    /// One for each token of the prompt but the first, which nothing predicts.
    PromptToken,
    /// With FinishReason::EndOfText or StopToken, it is that id itself.
    Token,
    /// The end of a request that failed, or that asked for no tokens.
    NoToken,
  };

  RequestId request = 0;
  Kind kind = Kind::NoToken;
  int32_t token = -1;
  /// Present if the request asked for it.
  std::optional<float> logprob{};
  /// The likeliest first, and the lowest id among equals.
  std::span<const TokenLogprob> alternatives{};
  FinishReason finish = FinishReason::NotYet;
  /// So far.
  TokenCounts counts{};
  /// Set with FinishReason::Failed.
  const Error *error = nullptr;
};

} // namespace ingot
