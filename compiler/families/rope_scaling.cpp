#include "compiler/families/rope_scaling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

// An error in a frequency is multiplied by the position, so the arithmetic here follows PyTorch's
// step by step: tensors are f32, a Python scalar is rounded to f32 where it meets one, and
// scalar / tensor is reciprocal(tensor) * scalar.

namespace ingot::family {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

/// For each pair, the positions that it takes to turn by a radian.
std::vector<float> periodsOf(const UnscaledRope &rope) {
  std::vector<float> periods;
  for (int64_t i = 0; i < rope.dimensions; i += 2) {
    const float exponent = static_cast<float>(i) / static_cast<float>(rope.dimensions);
    // Rounded from double, so that the plan does not depend on the last bit of a library's powf.
    periods.push_back(
        static_cast<float>(std::pow(double{static_cast<float>(rope.base)}, double{exponent})));
  }
  return periods;
}

double yarnMagnitude(double stretch, RopeParameters &parameters) {
  const auto growth = [&](double weight) {
    return stretch <= 1 ? 1 : 0.1 * weight * std::log(stretch) + 1;
  };
  const double weight = parameters.positiveNumberUnlessZero("mscale", 0);
  const double divisorWeight = parameters.positiveNumberUnlessZero("mscale_all_dim", 0);
  return parameters.positiveNumber("attention_factor", weight != 0 && divisorWeight != 0
                                                           ? growth(weight) / growth(divisorWeight)
                                                           : growth(1));
}

/// The pairs at which YaRN's blend starts and ends.
std::pair<double, double> yarnRamp(const UnscaledRope &rope, RopeParameters &parameters) {
  const auto dimensions = static_cast<double>(rope.dimensions);
  const auto pairThatTurns = [&](double turns) {
    return dimensions * std::log(rope.originalContext / (turns * kTurn)) /
           (2 * std::log(rope.base));
  };
  double low = pairThatTurns(parameters.positiveNumberUnlessZero("beta_fast", 32));
  double high = pairThatTurns(parameters.positiveNumberUnlessZero("beta_slow", 1));
  if (parameters.flag("truncate", true)) {
    low = std::floor(low);
    high = std::ceil(high);
  }
  low = std::max(low, 0.0);
  high = std::min(high, dimensions - 1);
  return {low, low == high ? high + 0.001 : high};
}

} // namespace

double stretchOf(const UnscaledRope &rope, RopeParameters &parameters) {
  return parameters.positiveNumber("factor", rope.context / rope.originalContext);
}

spec::Rope::Variant plainRope(const UnscaledRope &rope) {
  spec::Rope::Variant variant;
  for (const float period : periodsOf(rope))
    variant.frequencies.push_back(1.0F / period);
  return variant;
}

spec::Rope::Variant linearRope(const UnscaledRope &rope, RopeParameters &parameters) {
  const auto factor = static_cast<float>(parameters.positiveNumber("factor"));
  spec::Rope::Variant variant = plainRope(rope);
  for (float &frequency : variant.frequencies)
    frequency /= factor;
  return variant;
}

spec::Rope::Variant llama3Rope(const UnscaledRope &rope, RopeParameters &parameters) {
  const auto factor = static_cast<float>(parameters.positiveNumber("factor"));
  const double low = parameters.positiveNumber("low_freq_factor");
  const double high = parameters.positiveNumber("high_freq_factor");
  if (high < low)
    parameters.refuseKey("high_freq_factor",
                         fmt::format("must be at least low_freq_factor, {}", low));
  spec::Rope::Variant variant = plainRope(rope);
  for (float &frequency : variant.frequencies) {
    const float wavelength = (1.0F / frequency) * static_cast<float>(kTurn);
    if (wavelength > static_cast<float>(rope.originalContext / low)) {
      frequency /= factor;
    } else if (wavelength >= static_cast<float>(rope.originalContext / high)) {
      const float turns = (1.0F / wavelength) * static_cast<float>(rope.originalContext);
      const float kept = (turns - static_cast<float>(low)) / static_cast<float>(high - low);
      frequency = (1.0F - kept) * frequency / factor + kept * frequency;
    }
  }
  return variant;
}

spec::Rope::Variant yarnRope(const UnscaledRope &rope, RopeParameters &parameters) {
  const double stretch = stretchOf(rope, parameters);
  const auto [low, high] = yarnRamp(rope, parameters);
  spec::Rope::Variant variant;
  for (const float period : periodsOf(rope)) {
    const auto pair = static_cast<float>(variant.frequencies.size());
    const float ramp = (pair - static_cast<float>(low)) / static_cast<float>(high - low);
    const float kept = 1.0F - std::clamp(ramp, 0.0F, 1.0F);
    const float stretchedPart = 1.0F / (static_cast<float>(stretch) * period) * (1.0F - kept);
    const float keptPart = 1.0F / period * kept;
    variant.frequencies.push_back(stretchedPart + keptPart);
  }
  variant.magnitude = static_cast<float>(yarnMagnitude(stretch, parameters));
  return variant;
}

spec::Rope::Variant longRope(const UnscaledRope &rope, RopeParameters &parameters,
                             const std::string &factorsKey) {
  const std::vector<float> periods = periodsOf(rope);
  const std::vector<float> factors = parameters.factors(factorsKey, periods.size());
  spec::Rope::Variant variant;
  for (size_t pair = 0; pair < periods.size(); ++pair)
    variant.frequencies.push_back(1.0F / (factors[pair] * periods[pair]));
  const double stretch = stretchOf(rope, parameters);
  variant.magnitude = static_cast<float>(parameters.positiveNumber(
      "attention_factor",
      stretch <= 1 ? 1 : std::sqrt(1 + std::log(stretch) / std::log(rope.originalContext))));
  return variant;
}

} // namespace ingot::family
