#include "compiler/families/rope.h"

#include "compiler/checkpoint/model_files.h"
#include "runtime/support/error.h"
#include "runtime/support/text_format.h"

#include <algorithm>
#include <cmath>
#include <numbers>

// An error in a frequency is multiplied by the position, so the arithmetic here follows PyTorch's
// step by step: tensors are f32, a Python scalar is rounded to f32 where it meets one, and
// scalar / tensor is reciprocal(tensor) * scalar.

namespace ingot::family {
namespace {

/// The object that a config calls rope_scaling or rope_parameters. Remembers which keys were read.
class Parameters {
public:
  Parameters(const Formula &formula, const Scope &scope, ModelConfig &config)
      : values_(scope.evaluate(formula)), name_(printable(scope.spelling(formula))),
        config_(config) {
    if (!values_.is_null() && !values_.is_object())
      scope.refuseValue(formula, "RoPE's parameters must be an object or null");
  }

  const Json &get(const std::string &key) {
    read_.insert(key);
    return member(values_, key);
  }

  double positiveNumber(const std::string &key, std::optional<double> fallback = std::nullopt) {
    const Json &value = get(key);
    if (value.is_null() && fallback)
      return *fallback;
    if (!isPositiveFloat(value))
      refuseKey(key, "must be a positive number within the range of f32");
    return value.get<double>();
  }

  [[noreturn]] void refuseKey(const std::string &key, std::string_view objection) const {
    const Json &value = member(values_, key);
    refuse("{}: {}.{} is {}, but {}", config_.file(), name_, printable(key),
           value.is_null() ? "missing" : describe(value), objection);
  }

  void checkUnreadKeys() const {
    for (const auto &[key, value] : values_.items()) {
      if (value.is_null() || read_.contains(key))
        continue;
      if (value.is_object())
        refuseKey(key, "this family does not have RoPE parameters for each type of layer");
      config_.warnOnce(fmt::format("{}.{} is {}, but has no effect on this type of RoPE", name_,
                                   key, describe(value)));
    }
  }

private:
  Json values_;
  std::string name_;
  ModelConfig &config_;
  std::set<std::string> read_;
};

std::vector<float> unscaledFrequencies(double base, int64_t headSize) {
  std::vector<float> frequencies;
  for (int64_t i = 0; i < headSize; i += 2) {
    const float exponent = static_cast<float>(i) / static_cast<float>(headSize);
    // Rounded from double, so that the plan does not depend on the last bit of a library's powf.
    const double power = std::pow(double{static_cast<float>(base)}, double{exponent});
    frequencies.push_back(1.0F / static_cast<float>(power));
  }
  return frequencies;
}

void scaleLinearly(std::vector<float> &frequencies, Parameters &parameters) {
  const auto factor = static_cast<float>(parameters.positiveNumber("factor"));
  for (float &frequency : frequencies)
    frequency /= factor;
}

/// Divides long waves by the factor, keeps short ones, and blends those between.
void scaleLikeLlama3(std::vector<float> &frequencies, Parameters &parameters,
                     double originalContext) {
  const auto factor = static_cast<float>(parameters.positiveNumber("factor"));
  const double low = parameters.positiveNumber("low_freq_factor");
  const double high = parameters.positiveNumber("high_freq_factor");
  if (high < low)
    parameters.refuseKey("high_freq_factor",
                         fmt::format("must be at least low_freq_factor, {}", low));
  for (float &frequency : frequencies) {
    const float wavelength = (1.0F / frequency) * static_cast<float>(2 * std::numbers::pi);
    if (wavelength > static_cast<float>(originalContext / low)) {
      frequency /= factor;
    } else if (wavelength >= static_cast<float>(originalContext / high)) {
      const float turns = (1.0F / wavelength) * static_cast<float>(originalContext);
      const float kept = (turns - static_cast<float>(low)) / static_cast<float>(high - low);
      frequency = (1.0F - kept) * frequency / factor + kept * frequency;
    }
  }
}

/// As in transformers, a top-level key wins over the parameters' own.
double originalContextOf(const Rope &rope, const Scope &scope, Parameters &parameters,
                         int64_t context) {
  const double own =
      parameters.positiveNumber("original_max_position_embeddings", static_cast<double>(context));
  return scope.evaluate(rope.originalContext).is_null()
             ? own
             : scope.positiveNumber(rope.originalContext);
}

} // namespace

spec::Rope describeRope(const Rope &rope, const Scope &scope, ModelConfig &config, int64_t headSize,
                        int64_t context) {
  Parameters parameters(rope.parameters, scope, config);
  if (parameters.positiveNumber("partial_rotary_factor", 1) != 1)
    parameters.refuseKey("partial_rotary_factor", "Ingot supports only 1");
  const double base = parameters.positiveNumber("rope_theta", scope.positiveNumber(rope.base));
  std::vector<float> frequencies = unscaledFrequencies(base, headSize);

  // transformers leaves the older key in place when it adds rope_type.
  const Json &olderType = parameters.get("type");
  const Json &newerType = parameters.get("rope_type");
  const Json &type = newerType.is_null() ? olderType : newerType;
  if (type == "linear")
    scaleLinearly(frequencies, parameters);
  else if (type == "llama3")
    scaleLikeLlama3(frequencies, parameters, originalContextOf(rope, scope, parameters, context));
  else if (!type.is_null() && type != "default")
    parameters.refuseKey(newerType.is_null() ? "type" : "rope_type",
                         "Ingot supports only default, linear and llama3");
  parameters.checkUnreadKeys();

  const auto givesFiniteAngles = [&](float frequency) {
    return std::isfinite(frequency * static_cast<float>(context));
  };
  if (!std::ranges::all_of(frequencies, givesFiniteAngles))
    scope.refuseValue(rope.parameters,
                      fmt::format("with the base {} RoPE's angles are not finite", base));
  return {{{std::move(frequencies)}}};
}

} // namespace ingot::family
