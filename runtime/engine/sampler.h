#pragma once

#include "runtime/engine/sampling_options.h"
#include "runtime/plan/kernel_abi.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace ingot {

/// Refuses values out of range.
void checkSamplingOptions(const SamplingOptions &options);

/// Picks tokens from logits. The pick depends on its arguments alone: weights are computed without
/// libm and summed as integers. Not thread-safe.
class Sampler {
public:
  /// Only ids for which `hasToken` holds are ever picked.
  Sampler(int32_t vocabSize, const std::function<bool(int32_t)> &hasToken);

  /// `random` is 64 uniformly random bits. Refuses logits that are not finite.
  int32_t sample(std::span<const float> logits, const SamplingOptions &options, uint64_t random);

  /// The same draw as a request to a device, which picks from the same distribution, though not the
  /// same token. Absent where only sample() can make it.
  std::optional<abi::SamplingRow> deviceDraw(const SamplingOptions &options, uint64_t random) const;

private:
  struct IdRange {
    int32_t begin;
    int32_t end;
  };

  int32_t argmax(std::span<const float> logits) const;
  float kthLargest(std::span<const float> logits, int32_t k);
  uint64_t weigh(std::span<const float> logits, float most, float least, float temperature);
  uint64_t keepNucleus(std::span<const float> logits, float topP, uint64_t total);

  /// The ids that have tokens, in short runs.
  std::vector<IdRange> blocks_;
  /// Set if the ids that have tokens are exactly those below it.
  std::optional<int32_t> idLimit_;
  /// For each id, its share of the probability. Only the whole part counts.
  std::vector<float> weights_;
  std::vector<float> heap_;
  std::vector<int32_t> candidates_;
};

} // namespace ingot
