#include "runtime/engine/sampler.h"

#include "runtime/engine/checks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>

namespace ingot {
namespace {

/// argmax finds the best block with vector instructions, then searches only that one.
constexpr int32_t kBlockIds = 512;

/// The likeliest token weighs 2^36, so the sum over 2^24 tokens fits in 64 bits.
constexpr float kWeightBits = 36;

/// A device multiplies logits by 1 / temperature, which within these bounds stays a normal float.
constexpr float kLowestDeviceTemperature = 1e-6F;
constexpr float kHighestDeviceTemperature = 1e6F;

constexpr int32_t kExponentMask = 0x7f800000;

/// An integer that orders as the float does. Compilers vectorise a maximum only over integers.
int32_t orderKey(float value) {
  const auto bits = std::bit_cast<int32_t>(value + 0.0F); // Adding zero turns -0 into +0.
  return bits ^ ((bits >> 31) & INT32_MAX);
}

/// 2^x for x from 0 to 127, within a few parts in a million.
float powerOfTwo(float x) {
  // The Taylor series of 2^f, highest power first: ln(2)^n / n!.
  constexpr std::array kSeries = {1.52527338e-5F, 1.54035304e-4F, 1.33335581e-3F, 9.61812911e-3F,
                                  5.55041087e-2F, 2.40226507e-1F, 6.93147181e-1F, 1.0F};
  const auto whole = static_cast<int32_t>(x);
  const float fraction = x - static_cast<float>(whole);
  float sum = 0;
  for (const float coefficient : kSeries)
    sum = sum * fraction + coefficient;
  return sum * std::bit_cast<float>((whole + 127) << 23);
}

/// Through int64, for which x86 has an instruction.
uint64_t wholePart(float weight) { return static_cast<int64_t>(weight); }

} // namespace

void checkSamplingOptions(const SamplingOptions &options) {
  if (!std::isfinite(options.temperature) || options.temperature < 0)
    refuse("the temperature is {}, but must be finite and at least 0", options.temperature);
  if (options.topK < 0)
    refuse("top-k is {}, but must be at least 0", options.topK);
  if (std::isnan(options.topP) || options.topP < 0 || options.topP > 1)
    refuse("top-p is {}, but must be from 0 to 1", options.topP);
}

Sampler::Sampler(int32_t vocabSize, const std::function<bool(int32_t)> &hasToken)
    : weights_(vocabSize) {
  int32_t tokens = 0;
  for (int32_t id = 0; id < vocabSize; ++id) {
    if (!hasToken(id))
      continue;
    if (blocks_.empty() || blocks_.back().end != id || id % kBlockIds == 0)
      blocks_.push_back({id, id});
    ++blocks_.back().end;
    ++tokens;
  }
  if (blocks_.empty())
    refuse("the tokenizer has no token for any of the model's {} ids", vocabSize);
  if (tokens == blocks_.back().end)
    idLimit_ = tokens;
}

std::optional<abi::SamplingRow> Sampler::deviceDraw(const SamplingOptions &options,
                                                    uint64_t random) const {
  const bool greedy = options.temperature == 0;
  const bool plain = options.topK == 0 && options.topP == 1 &&
                     options.temperature >= kLowestDeviceTemperature &&
                     options.temperature <= kHighestDeviceTemperature;
  if (!idLimit_ || (!greedy && !plain))
    return std::nullopt;
  return abi::SamplingRow{.inverseTemperature = greedy ? 0 : 1 / options.temperature,
                          .seedLow = static_cast<uint32_t>(random),
                          .seedHigh = static_cast<uint32_t>(random >> 32),
                          .idLimit = *idLimit_};
}

int32_t Sampler::sample(std::span<const float> logits, const SamplingOptions &options,
                        uint64_t random) {
  const int32_t best = argmax(logits);
  if (options.temperature == 0)
    return best;
  const float least = options.topK > 0 ? kthLargest(logits, options.topK) : -FLT_MAX;
  uint64_t total = weigh(logits, logits[best], least, options.temperature);
  if (options.topP < 1)
    total = keepNucleus(logits, options.topP, total);

  __extension__ using Wide = unsigned __int128;
  auto remaining = static_cast<uint64_t>(Wide{random} * total >> 64);
  int32_t id = 0;
  for (; remaining >= wholePart(weights_[id]); ++id)
    remaining -= wholePart(weights_[id]);
  return id;
}

int32_t Sampler::argmax(std::span<const float> logits) const {
  int32_t bestKey = INT32_MIN;
  int32_t best = 0;
  for (const auto [begin, end] : blocks_) {
    int32_t key = INT32_MIN;
    int32_t nonFinite = 0;
    for (int32_t id = begin; id < end; ++id) {
      key = std::max(key, orderKey(logits[id]));
      nonFinite |= (std::bit_cast<int32_t>(logits[id]) & kExponentMask) == kExponentMask ? -1 : 0;
    }
    if (nonFinite != 0)
      checkLogits(logits.subspan(begin), begin);
    if (key > bestKey) {
      bestKey = key;
      best = begin;
    }
  }
  while (orderKey(logits[best]) != bestKey)
    ++best;
  return best;
}

/// The smallest logit, if there are fewer than k.
float Sampler::kthLargest(std::span<const float> logits, int32_t k) {
  // The k largest so far, with the smallest on top, so that most logits cost one comparison.
  heap_.clear();
  float threshold = -INFINITY;
  for (const auto [begin, end] : blocks_) {
    for (int32_t id = begin; id < end; ++id) {
      if (logits[id] <= threshold)
        continue;
      if (std::ssize(heap_) == k) {
        std::pop_heap(heap_.begin(), heap_.end(), std::greater());
        heap_.pop_back();
      }
      heap_.push_back(logits[id]);
      std::push_heap(heap_.begin(), heap_.end(), std::greater());
      if (std::ssize(heap_) == k)
        threshold = heap_.front();
    }
  }
  return heap_.front();
}

/// Sets each weight in proportion to exp(logit / temperature), or to 0 below `least`. Returns their
/// sum.
uint64_t Sampler::weigh(std::span<const float> logits, float most, float least, float temperature) {
  const float scale = std::min(std::numbers::log2e_v<float> / temperature, FLT_MAX);
  float *weights = weights_.data();
  uint64_t total = 0;
  for (const auto [begin, end] : blocks_) {
    for (int32_t id = begin; id < end; ++id) {
      const float bits = std::max(0.0F, kWeightBits + (logits[id] - most) * scale);
      const float kept = bits > 0 && logits[id] >= least ? 1 : 0;
      weights[id] = kept * powerOfTwo(bits);
    }
    for (int32_t id = begin; id < end; ++id)
      total += wholePart(weights[id]);
  }
  return total;
}

/// Zeroes the weights of the tokens that top-p drops, and returns the sum of the others.
uint64_t Sampler::keepNucleus(std::span<const float> logits, float topP, uint64_t total) {
  const uint64_t wanted = std::clamp<uint64_t>(
      static_cast<uint64_t>(std::ceil(topP * static_cast<double>(total))), 1, total);

  // Tokens this light cannot be needed: even all of them together weigh less than may be dropped.
  // The likeliest token weighs at least the average, so it stays.
  const uint64_t negligible = (total - wanted) / weights_.size();
  candidates_.clear();
  for (int32_t id = 0; id < std::ssize(weights_); ++id) {
    if (wholePart(weights_[id]) > negligible)
      candidates_.push_back(id);
    else
      weights_[id] = 0;
  }

  // Bisects by rank, in linear time. Those before `low` are kept and weigh `kept`, which is less
  // than wanted; those before `high` weigh enough.
  const auto likelier = [&](int32_t a, int32_t b) {
    return logits[a] != logits[b] ? logits[a] > logits[b] : a < b;
  };
  auto low = candidates_.begin();
  auto high = candidates_.end();
  uint64_t kept = 0;
  while (high - low > 1) {
    const auto middle = low + (high - low) / 2;
    std::nth_element(low, middle, high, likelier);
    uint64_t upToMiddle = kept;
    for (const int32_t id : std::span(low, middle))
      upToMiddle += wholePart(weights_[id]);
    if (upToMiddle >= wanted) {
      high = middle;
    } else {
      low = middle;
      kept = upToMiddle;
    }
  }
  for (const int32_t id : std::span(high, candidates_.end()))
    weights_[id] = 0;
  return kept + wholePart(weights_[*low]);
}

} // namespace ingot
