#include "runtime/grammar/json_number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

namespace ingot::grammar {
namespace {

// A number's length is bounded, so that a model cannot write digits for ever.
constexpr size_t kWholeDigits = 19;
constexpr size_t kFractionDigits = 20;
/// Nothing that is written with those digits and an exponent of two lies between 0 and this.
constexpr long double kNegligible = 1e-200L;

/// A magnitude in decimal.
struct Decimal {
  std::string whole;
  std::string fraction;
};

/// The exact digits of an integer, or else the fewest that read back as the same double.
Decimal decimalOf(long double magnitude) {
  std::array<char, 400> buffer{};
  char *const last = buffer.data() + buffer.size();
  const auto written =
      magnitude == std::floor(magnitude)
          ? std::to_chars(buffer.data(), last, magnitude, std::chars_format::fixed, 0)
          : std::to_chars(buffer.data(), last, static_cast<double>(magnitude),
                          std::chars_format::fixed);
  const std::string text(buffer.data(), written.ptr);
  const size_t point = text.find('.');
  return {text.substr(0, point), point == std::string::npos ? "" : text.substr(point + 1)};
}

/// The digits of `magnitude` times 10^places, rounded down or up, with the 0 of a value below 1.
std::string scaledDigits(long double magnitude, size_t places, bool roundUp) {
  Decimal decimal = decimalOf(magnitude);
  const bool isCut = decimal.fraction.size() > places;
  decimal.fraction.resize(places, '0');
  std::string digits = decimal.whole + decimal.fraction;
  if (!roundUp || !isCut)
    return digits;
  for (size_t i = digits.size(); i-- > 0; digits[i] = '0')
    if (digits[i] != '9') {
      ++digits[i];
      return digits;
    }
  return "1" + digits;
}

/// The nearest value that a reader can hold, at `bound` or beyond it in the direction of `sign`.
long double inward(long double bound, bool isInteger, int sign) {
  if (isInteger)
    return sign > 0 ? std::ceil(bound) : std::floor(bound);
  const auto rounded = static_cast<double>(bound);
  return sign * rounded < sign * bound ? std::nextafter(rounded, sign * HUGE_VAL) : rounded;
}

/// Spells the unsigned numbers between two bounds by comparing digit by digit.
class MagnitudeSpeller {
public:
  /// A number has up to `places` digits after the point, and then goes on to `end`.
  MagnitudeSpeller(Builder &builder, size_t places, std::optional<Step> step, StateId end)
      : builder_(builder), places_(places), step_(step), end_(end) {}

  void spell(StateId from, long double least, long double most) {
    const std::string low = scaledDigits(least, places_, true);
    const std::string high =
        std::isinf(most) ? std::string(std::max(low.size() + 1, kWholeDigits + places_), '9')
                         : scaledDigits(most, places_, false);
    for (size_t length = low.size(); length <= high.size(); ++length) {
      const std::string first = length == low.size() ? low : "1" + std::string(length - 1, '0');
      const std::string last = length == high.size() ? high : std::string(length, '9');
      if (first <= last)
        builder_.empty(from, stateFor(first, last, 0));
    }
  }

private:
  /// The state from which the remaining digits lie in low..high, which are equally long. Those
  /// before them leave `remainder` when divided by the step's factor.
  StateId stateFor(const std::string &low, const std::string &high, uint32_t remainder) {
    const auto [entry, isNew] = states_.try_emplace({low, high, remainder});
    if (!isNew)
      return entry->second;
    builder_.budget().spend(low.size() / 4);
    const StateId state = entry->second = builder_.state();
    const size_t left = low.size();
    if (left <= places_ && low.find_first_not_of('0') == std::string::npos &&
        isMultiple(remainder, places_ - left))
      builder_.empty(state, end_);
    if (left == 0)
      return state;

    const StateId digits = left == places_ ? builder_.text(state, ".") : state;
    for (char digit = low[0]; digit <= high[0]; ++digit)
      builder_.symbol(digits, digit,
                      stateFor(digit == low[0] ? low.substr(1) : std::string(left - 1, '0'),
                               digit == high[0] ? high.substr(1) : std::string(left - 1, '9'),
                               step_ ? (remainder * 10 + digit - '0') % step_->factor : 0));
    return state;
  }

  bool isMultiple(uint32_t remainder, size_t placesWritten) const {
    for (auto place = static_cast<int>(placesWritten); step_ && place < step_->decimals; ++place)
      remainder = remainder * 10 % step_->factor;
    return remainder == 0;
  }

  Builder &builder_;
  size_t places_;
  std::optional<Step> step_;
  StateId end_;
  std::map<std::tuple<std::string, std::string, uint32_t>, StateId> states_;
};

/// The state from which an exponent of one or two digits, or none, ends the rule.
StateId optionalExponent(Builder &builder) {
  const StateId start = builder.state();
  const StateId letter = builder.text(start, "e");
  builder.symbol(start, 'E', letter);
  const StateId sign = builder.text(letter, "-");
  builder.symbol(letter, '+', sign);
  builder.empty(letter, sign);
  const StateId digit = builder.state();
  builder.symbols(sign, '0', '9', digit);
  builder.symbols(digit, '0', '9', Automaton::kEnd);
  builder.empty(digit, Automaton::kEnd);
  builder.empty(start, Automaton::kEnd);
  return start;
}

} // namespace

std::optional<Step> Step::of(double value) {
  if (value <= 0 || value > kLargestFactor)
    return std::nullopt;
  const Decimal decimal = decimalOf(value);
  if (decimal.fraction.size() > kMostDecimals)
    return std::nullopt;
  const uint64_t factor = std::stoull(decimal.whole + decimal.fraction);
  if (factor > kLargestFactor)
    return std::nullopt;
  return Step{static_cast<uint32_t>(factor), static_cast<int>(decimal.fraction.size())};
}

bool Step::divides(long double value) const {
  uint32_t remainder = 0;
  for (const char digit : scaledDigits(std::abs(value), decimals, false))
    remainder = (remainder * 10 + digit - '0') % factor;
  return remainder == 0 && std::ssize(decimalOf(std::abs(value)).fraction) <= decimals;
}

StateId addNumberRule(Builder &builder, const NumberRange &range, bool isInteger) {
  const std::optional<Step> &step = range.multipleOf;
  const size_t places = isInteger ? 0 : step ? step->decimals : kFractionDigits;
  const auto addMagnitudes = [&](StateId from, long double least, long double most) {
    least = least > 0 ? least : 0;
    if (least > most || least > std::numeric_limits<double>::max())
      return;
    // An exponent could carry the number across any other bound.
    const bool mayScale = !isInteger && !step && least < kNegligible && std::isinf(most);
    MagnitudeSpeller(builder, places, step, mayScale ? optionalExponent(builder) : Automaton::kEnd)
        .spell(from, least, std::abs(most));
  };

  const long double least = inward(range.least, isInteger, +1);
  const long double most = inward(range.most, isInteger, -1);
  const StateId rule = builder.state();
  addMagnitudes(rule, least, most);
  if (least < 0)
    addMagnitudes(builder.text(rule, "-"), -most, -least);
  return rule;
}

} // namespace ingot::grammar
