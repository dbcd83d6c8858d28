#include "runtime/engine/sampler.h"

#include "runtime/engine/checks.h"
#include "runtime/engine/logit_math.h"

#include <cfloat>
#include <cmath>
#include <numbers>

namespace ingot {
namespace {

/// One pass of vector instructions finds each block's largest logit. Later passes skip most blocks.
constexpr int32_t kBlockIds = 512;

/// A device multiplies logits by 1 / temperature, which within these bounds stays a normal float.
constexpr float kLowestDeviceTemperature = 1e-6F;
constexpr float kHighestDeviceTemperature = 1e6F;

} // namespace

Sampler::Sampler(int32_t vocabSize, const std::function<bool(int32_t)> &hasToken)
    : hasToken_(vocabSize), weights_(vocabSize) {
  for (int32_t id = 0; id < vocabSize; ++id) {
    if (hasToken && !hasToken(id))
      continue;
    if (blocks_.empty() || blocks_.back().end != id || id % kBlockIds == 0)
      blocks_.push_back({id, id});
    ++blocks_.back().end;
    hasToken_[id] = true;
  }
  if (blocks_.empty())
    refuse("the tokenizer has no token for any of the model's {} ids", vocabSize);
}

std::optional<abi::SamplingRow> Sampler::deviceDraw(const SamplingOptions &options,
                                                    uint64_t random) const {
  const bool greedy = options.temperature == 0;
  const bool plain = options.topK == 0 && options.topP == 1 && options.minP == 0 &&
                     options.temperature >= kLowestDeviceTemperature &&
                     options.temperature <= kHighestDeviceTemperature;
  if (adjustsLogits(options) || (!greedy && !plain))
    return std::nullopt;
  return abi::SamplingRow{.inverseTemperature = greedy ? 0 : 1 / options.temperature,
                          .seedLow = static_cast<uint32_t>(random),
                          .seedHigh = static_cast<uint32_t>(random >> 32),
                          .idLimit = blocks_.back().end};
}

bool Sampler::permits(int32_t id, const DrawContext &context) const {
  return hasToken_[id] && maskAllows(context.allowed, id) &&
         !std::ranges::binary_search(context.avoided, id);
}

int32_t Sampler::sample(std::span<const float> logits, const SamplingOptions &options,
                        uint64_t random, const DrawContext &context) {
  int32_t best = argmax(logits, Infinity::Refused);
  const bool restricted = options.temperature == 0
                              ? !permits(best, context)
                              : !context.allowed.empty() || !context.avoided.empty();
  if (restricted || adjustsLogits(options)) {
    best = adjust(logits, options, context);
    logits = adjusted_;
  }
  if (options.temperature == 0)
    return best;
  const float least = options.topK > 0 ? kthLargest(logits, options.topK) : -FLT_MAX;
  uint64_t total = weigh(logits, logits[best], least, options.temperature);
  if (options.topP < 1)
    total = keepNucleus(logits, options.topP, total);
  if (options.minP > 0)
    total = keepHeavy(options.minP);

  __extension__ using Wide = unsigned __int128;
  return pick(static_cast<uint64_t>(Wide{random} * total >> 64));
}

int32_t Sampler::argmax(std::span<const float> logits, Infinity infinity) {
  for (auto &[begin, end, largest] : blocks_) {
    const auto [key, allFinite] = findLargest(logits.subspan(begin, end - begin));
    if (!allFinite && infinity == Infinity::Refused)
      checkLogits(logits.subspan(begin), begin);
    largest = fromOrderKey(key);
  }
  const Block &block = *std::ranges::max_element(blocks_, {}, &Block::largest);
  int32_t best = block.begin;
  while (logits[best] != block.largest)
    ++best;
  return best;
}

/// Fills `adjusted_`, and returns the id of its largest.
int32_t Sampler::adjust(std::span<const float> logits, const SamplingOptions &options,
                        const DrawContext &context) {
  for (const std::span<const int32_t> avoided : {context.avoided, {}}) {
    adjusted_.assign(logits.begin(), logits.end());
    adjustLogits(adjusted_, options, context.history);
    applyMask(adjusted_, context.allowed);
    for (const int32_t id : avoided)
      adjusted_[id] = -INFINITY;
    if (const int32_t best = argmax(adjusted_, Infinity::Forbids); adjusted_[best] != -INFINITY)
      return best;
  }
  refuse("no token may come next: the constraint on the output and logit_bias leave none");
}

/// The smallest logit, if there are fewer than k.
float Sampler::kthLargest(std::span<const float> logits, int32_t k) {
  // Each of the k best blocks has a logit that reaches this, so a block below it has none that
  // counts.
  float floor = -INFINITY;
  if (k <= std::ssize(blocks_)) {
    heap_.resize(blocks_.size());
    std::ranges::transform(blocks_, heap_.begin(), &Block::largest);
    std::nth_element(heap_.begin(), heap_.begin() + k - 1, heap_.end(), std::greater());
    floor = heap_[k - 1];
  }

  // The k largest so far, with the smallest on top, so that most logits cost one comparison.
  heap_.clear();
  float threshold = -INFINITY;
  for (const auto [begin, end, largest] : blocks_) {
    if (largest < floor)
      continue;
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
  uint64_t total = 0;
  weighed_.clear();
  for (const Block &block : blocks_) {
    if (block.largest < least)
      continue;
    weighed_.push_back(block);
    total += weighLogits(logits.subspan(block.begin, block.end - block.begin), most, least, scale,
                         &weights_[block.begin]);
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
  for (const Block &block : weighed_) {
    for (int32_t id = block.begin; id < block.end; ++id) {
      if (wholePart(weights_[id]) > negligible)
        candidates_.push_back(id);
      else
        weights_[id] = 0;
    }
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

/// Zeroes the weights of the tokens that min-p drops, and returns the sum of the others.
uint64_t Sampler::keepHeavy(float minP) {
  const float least = minP * kFullWeight;
  uint64_t total = 0;
  for (const Block &block : weighed_) {
    for (float &weight : std::span(weights_).subspan(block.begin, block.end - block.begin)) {
      weight = weight < least ? 0 : weight;
      total += wholePart(weight);
    }
  }
  return total;
}

/// The id whose weight covers `place`, when all are laid end to end. It is less than their sum.
int32_t Sampler::pick(uint64_t place) const {
  for (auto block = weighed_.begin();; ++block) {
    for (int32_t id = block->begin; id < block->end; ++id) {
      if (place < wholePart(weights_[id]))
        return id;
      place -= wholePart(weights_[id]);
    }
  }
}

} // namespace ingot
