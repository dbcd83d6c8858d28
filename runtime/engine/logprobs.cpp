#include "runtime/engine/logprobs.h"

#include "runtime/engine/checks.h"
#include "runtime/engine/logit_math.h"

#include <cmath>
#include <numbers>

namespace ingot {
namespace {

double logSumOfExponentials(std::span<const float> logits) {
  const LargestLogit largest = findLargest(logits);
  if (!largest.allFinite)
    checkLogits(logits);
  const float most = fromOrderKey(largest.key);
  std::array<float, 512> weights;
  uint64_t total = 0;
  for (size_t first = 0; first < logits.size(); first += weights.size())
    total += weighLogits(logits.subspan(first, std::min(weights.size(), logits.size() - first)),
                         most, -INFINITY, std::numbers::log2e_v<float>, weights.data());
  return most + std::log(static_cast<double>(total) / kFullWeight);
}

bool likelier(const TokenLogprob &a, const TokenLogprob &b) {
  return a.logprob != b.logprob ? a.logprob > b.logprob : a.token < b.token;
}

} // namespace

Logprobs::Logprobs(std::span<const float> logits)
    : logits_(logits), logSum_(logSumOfExponentials(logits)) {}

void Logprobs::appendLikeliest(int32_t count, const std::vector<bool> &hasToken,
                               std::vector<TokenLogprob> &out) const {
  if (count == 0)
    return;
  // A heap of logits with the least on top, so that most cost one comparison.
  const auto first = std::ssize(out);
  float threshold = -INFINITY;
  for (int32_t id = 0; id < std::ssize(logits_); ++id) {
    if (logits_[id] <= threshold || !hasToken[id])
      continue;
    if (std::ssize(out) - first == count) {
      std::pop_heap(out.begin() + first, out.end(), likelier);
      out.pop_back();
    }
    out.push_back({id, logits_[id]});
    std::push_heap(out.begin() + first, out.end(), likelier);
    if (std::ssize(out) - first == count)
      threshold = out[first].logprob;
  }
  std::sort_heap(out.begin() + first, out.end(), likelier);
  for (TokenLogprob &entry : std::span(out).subspan(first))
    entry.logprob = of(entry.token);
}

} // namespace ingot
