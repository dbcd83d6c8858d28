#pragma once

#include "runtime/grammar/automaton.h"

#include <optional>

namespace ingot::grammar {

/// factor / 10^decimals.
struct Step {
  static constexpr uint32_t kLargestFactor = 1000;
  static constexpr int kMostDecimals = 9;

  /// Empty if `value` is not positive, or needs a larger factor or more decimals.
  static std::optional<Step> of(double value);

  /// Judges the shortest decimal that reads back as `value`.
  bool divides(long double value) const;
  auto operator<=>(const Step &) const = default;

  uint32_t factor;
  int decimals;
};

struct NumberRange {
  /// Both belong to the range. The type holds every 64-bit integer and every double, and a value
  /// just beside each, which stands for an exclusive bound.
  long double least = -std::numeric_limits<long double>::infinity();
  long double most = std::numeric_limits<long double>::infinity();
  std::optional<Step> multipleOf;

  auto operator<=>(const NumberRange &) const = default;
};

/// Adds the rule for a JSON number in the range. It stays there when it is read as a double.
StateId addNumberRule(Builder &builder, const NumberRange &range, bool isInteger);

} // namespace ingot::grammar
