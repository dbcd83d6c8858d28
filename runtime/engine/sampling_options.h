#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ingot {

struct LogitBias {
  int32_t token;
  /// Finite, or minus infinity, which forbids the token.
  float bias;
};

/// The bias and the penalties change the logits first, in the order of their fields. Then come the
/// temperature, top-k, top-p and min-p, as transformers defines them.
struct SamplingOptions {
  /// 0 takes the likeliest token, the lowest id among equals.
  float temperature = 0;
  /// Keeps the k likeliest tokens, and any that tie with the last of them. 0 keeps all.
  int32_t topK = 0;
  /// Keeps the fewest likeliest tokens whose probabilities reach this, and at least one.
  float topP = 1;
  /// Keeps the tokens whose probability is at least this share of the likeliest one's.
  float minP = 0;
  std::vector<LogitBias> logitBias{};
  /// Divides the positive logits, and multiplies the negative ones, of tokens that are in the
  /// prompt or have been generated.
  float repetitionPenalty = 1;
  /// Taken from the logit of each token that has been generated.
  float presencePenalty = 0;
  /// The same, for each time that it has been generated.
  float frequencyPenalty = 0;
};

/// Bit `id % 32` of word `id / 32` is set if that id is allowed. Ids past its end are not.
using TokenMask = std::span<const uint32_t>;

/// Limits what a request may generate. Only Engine::step() calls it, and an exception from it ends
/// that request alone.
class TokenConstraint {
public:
  virtual ~TokenConstraint() = default;

  /// The ids that may come next, end-of-text ids included, or an empty mask for any. Called once
  /// for each token, and valid until the next call of either method.
  virtual TokenMask allowed() = 0;

  /// Takes each generated token once, in order, but not a stop token or the end of the text.
  virtual void accept(int32_t token) = 0;
};

} // namespace ingot
