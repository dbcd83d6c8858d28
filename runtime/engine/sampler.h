#pragma once

#include "runtime/engine/logit_adjustments.h"
#include "runtime/plan/kernel_abi.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace ingot {

/// What a draw depends on that changes from token to token.
struct DrawContext {
  std::span<const TokenHistory::Entry> history{};
  TokenMask allowed{};
  /// Sorted ids that are picked only if no other can be.
  std::span<const int32_t> avoided{};
};

/// Picks tokens from logits. The pick depends on its arguments alone: weights are computed without
/// libm and summed as integers. Not thread-safe.
class Sampler {
public:
  /// Only ids for which `hasToken` holds are ever picked. If it is empty, all may be.
  explicit Sampler(int32_t vocabSize, const std::function<bool(int32_t)> &hasToken = {});

  const std::vector<bool> &hasToken() const { return hasToken_; }

  /// `random` is 64 uniformly random bits. Refuses logits that are not finite, and a mask and bias
  /// that leave no token.
  int32_t sample(std::span<const float> logits, const SamplingOptions &options, uint64_t random,
                 const DrawContext &context = {});

  /// The same draw as a request to a device, which picks from the same distribution, though not the
  /// same token, if permits() holds for its pick. Absent where only sample() can make it.
  std::optional<abi::SamplingRow> deviceDraw(const SamplingOptions &options, uint64_t random) const;

  /// Whether the id has a token, is allowed and is not avoided.
  bool permits(int32_t id, const DrawContext &context) const;

private:
  /// A short run of ids that have tokens.
  struct Block {
    int32_t begin;
    int32_t end;
    /// Its largest logit in the row that argmax() saw last.
    float largest = 0;
  };

  enum class Infinity { Refused, Forbids };

  int32_t argmax(std::span<const float> logits, Infinity infinity);
  int32_t adjust(std::span<const float> logits, const SamplingOptions &options,
                 const DrawContext &context);
  float kthLargest(std::span<const float> logits, int32_t k);
  uint64_t weigh(std::span<const float> logits, float most, float least, float temperature);
  uint64_t keepNucleus(std::span<const float> logits, float topP, uint64_t total);
  uint64_t keepHeavy(float minP);
  int32_t pick(uint64_t place) const;

  std::vector<Block> blocks_;
  /// Those that weigh() did not rule out whole. Only their weights are set.
  std::vector<Block> weighed_;
  std::vector<bool> hasToken_;
  /// The logits after bias, penalties and masks.
  std::vector<float> adjusted_;
  /// For each id, its share of the probability. Only the whole part counts.
  std::vector<float> weights_;
  std::vector<float> heap_;
  std::vector<int32_t> candidates_;
};

} // namespace ingot
