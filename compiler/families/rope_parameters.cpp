#include "compiler/families/rope_parameters.h"

#include "compiler/checkpoint/model_files.h"
#include "runtime/support/error.h"
#include "runtime/support/text_format.h"

#include <algorithm>

namespace ingot::family {
namespace {

/// A formula that chooses between keys is named after the one that gave `value`.
std::string nameOf(const Formula &formula, const Json &value, const Scope &scope,
                   const ModelConfig &config) {
  for (const std::string &name : formula.expression.names())
    if (name != kLayerName && name != kLayerTypeName && config.value(name) == value)
      return printable(config.spelling(name));
  return printable(scope.spelling(formula));
}

} // namespace

RopeParameters::RopeParameters(const Rope &rope, const Scope &scope, ModelConfig &config)
    : config_(config) {
  add(rope.parameters, scope);
  if (!scope.isNull(rope.overrides))
    add(rope.overrides, scope);
}

void RopeParameters::add(const Formula &formula, const Scope &scope) {
  const Json values = scope.evaluate(formula);
  if (!values.is_null() && !values.is_object())
    scope.refuseValue(formula, "RoPE's parameters must be an object or null");
  const std::string name = nameOf(formula, values, scope, config_);
  if (std::none_of(values.begin(), values.end(), [](const Json &v) { return v.is_object(); })) {
    sources_.push_back({values, name});
    return;
  }
  if (scope.layerType().empty())
    scope.refuseValue(formula, "this family does not have RoPE parameters for each type of layer");
  for (const auto &[key, value] : values.items())
    if (!value.is_null() && !value.is_object())
      refuse("{}: {}.{} is {}, but must be an object, since {} has one for each type of layer",
             config_.file(), name, printable(key), describe(value), name);
  sources_.push_back(
      {member(values, scope.layerType()), name + "." + printable(scope.layerType())});
}

const RopeParameters::Source &RopeParameters::sourceOf(const std::string &key) const {
  const auto holder = std::find_if(sources_.rbegin(), sources_.rend(), [&](const Source &source) {
    return !member(source.values, key).is_null();
  });
  return holder == sources_.rend() ? sources_.back() : *holder;
}

const Json &RopeParameters::get(const std::string &key) {
  read_.insert(key);
  return member(sourceOf(key).values, key);
}

double RopeParameters::positiveNumber(const std::string &key, std::optional<double> fallback) {
  const Json &value = get(key);
  if (value.is_null() && fallback)
    return *fallback;
  if (!isPositiveFloat(value))
    refuseKey(key, "must be a positive number within the range of f32");
  return value.get<double>();
}

double RopeParameters::positiveNumberUnlessZero(const std::string &key, double fallback) {
  return get(key) == 0 ? fallback : positiveNumber(key, fallback);
}

bool RopeParameters::flag(const std::string &key, bool fallback) {
  const Json &value = get(key);
  if (!value.is_null() && !value.is_boolean())
    refuseKey(key, "must be true or false");
  return value.is_null() ? fallback : value.get<bool>();
}

std::vector<float> RopeParameters::factors(const std::string &key, size_t count) {
  const Json &list = get(key);
  if (!list.is_array() || list.size() != count ||
      !std::all_of(list.begin(), list.end(), isPositiveFloat))
    refuseKey(key, fmt::format("must be a list of {} positive numbers, one for each pair of "
                               "dimensions that RoPE turns",
                               count));
  return list.get<std::vector<float>>();
}

void RopeParameters::refuseKey(const std::string &key, std::string_view objection) const {
  const Source &source = sourceOf(key);
  const Json &value = member(source.values, key);
  refuse("{}: {}.{} is {}, but {}", config_.file(), source.name, printable(key),
         value.is_null() ? "missing" : describe(value), objection);
}

void RopeParameters::warnOfUnreadKeys() const {
  for (const Source &source : sources_)
    for (const auto &[key, value] : source.values.items())
      if (!value.is_null() && !read_.contains(key))
        config_.warnOnce(fmt::format("{}.{} is {}, but has no effect on this type of RoPE",
                                     source.name, printable(key), describe(value)));
}

} // namespace ingot::family
