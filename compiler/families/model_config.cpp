#include "compiler/families/model_config.h"

#include "compiler/checkpoint/model_files.h"
#include "runtime/support/error.h"
#include "runtime/support/log.h"
#include "runtime/support/text_format.h"

#include <algorithm>
#include <limits>

namespace ingot::family {
namespace {

bool belongsToLayer(const std::string &name) {
  return name == kLayerName || name == kLayerTypeName;
}

} // namespace

ModelConfig::ModelConfig(const Description &family, const Json &config, std::string file)
    : file_(std::move(file)) {
  const Section top{config, ""};
  const Section section = keysSection(family, config);
  const bool nested = !family.configSection.empty();
  for (const ConfigKey &key : family.keys) {
    std::optional<Setting> setting = nested && key.topLevel ? written(key, top) : std::nullopt;
    if (!setting)
      setting = written(key, section);
    settings_.emplace(key.name, setting ? std::move(*setting) : byDefault(key));
    check(key);
  }
  const Scope scope(*this);
  for (const Requirement &requirement : family.requirements)
    if (!scope.holds(requirement.condition))
      scope.refuseValue(requirement.condition,
                        "must be true, because " + printable(requirement.reason));
  warnOfUnknownKeys(family, section, true);
  if (nested)
    warnOfUnknownKeys(family, top, false);
}

std::string ModelConfig::explain(const std::string &key) const {
  const Setting &setting = settings_.at(key);
  return fmt::format("{} is {}{}", printable(setting.spelling), describe(setting.value),
                     setting.origin);
}

void ModelConfig::warnOnce(const std::string &message) {
  if (warnings_.insert(message).second)
    log::warn("{}: {}", file_, message);
}

ModelConfig::Section ModelConfig::keysSection(const Description &family, const Json &config) const {
  if (family.configSection.empty())
    return {config, ""};
  const Json &values = member(config, family.configSection);
  const std::string name = printable(family.configSection);
  if (!values.is_null() && !values.is_object())
    refuse("{}: {} is {}, but must be an object", file_, name, describe(values));
  return {values, name + "."};
}

std::optional<ModelConfig::Setting> ModelConfig::written(const ConfigKey &key,
                                                         const Section &section) const {
  std::vector<std::string> spellings = key.aliases;
  spellings.push_back(key.name);
  std::optional<Setting> chosen;
  for (const std::string &spelling : spellings) {
    const Json &value = member(section.values, spelling);
    if (isUnset(value) && !(key.keepsNull && section.values.contains(spelling)))
      continue;
    if (!chosen)
      chosen = Setting{value, section.path + spelling, ""};
    else if (value != chosen->value)
      log::warn("{}: {} is {}, but {} is {} and overrides it", file_, section.path + spelling,
                describe(value), chosen->spelling, describe(chosen->value));
  }
  return chosen;
}

ModelConfig::Setting ModelConfig::byDefault(const ConfigKey &key) const {
  if (key.defaultValue)
    return {*key.defaultValue, key.name, " by default"};
  if (!key.defaultFrom)
    refuse("{}: {} is missing, and has no default. Add it.", file_, printable(key.name));
  const Scope scope(*this);
  return {scope.evaluate(*key.defaultFrom), key.name,
          " by default, from " + printable(scope.spelling(*key.defaultFrom))};
}

void ModelConfig::check(const ConfigKey &key) const {
  const Json &found = value(key.name);
  if (!found.is_null() && !key.type.accepts(found))
    refuse("{}: {}, but must be {}", file_, explain(key.name), key.type.requirement);
  if (!key.supported.empty() && std::ranges::find(key.supported, found) == key.supported.end())
    refuse("{}: {}, but Ingot supports only {}", file_, explain(key.name),
           describe(key.supported.size() == 1 ? key.supported.front() : Json(key.supported)));
}

void ModelConfig::warnOfUnknownKeys(const Description &family, const Section &section,
                                    bool holdsAllKeys) const {
  std::set<std::string> known = {"model_type", "architectures", family.configSection};
  for (const ConfigKey &key : family.keys) {
    if (!holdsAllKeys && !key.topLevel)
      continue;
    known.insert(key.name);
    known.insert(key.aliases.begin(), key.aliases.end());
  }
  for (const auto &[key, value] : section.values.items())
    if (!isUnset(value) && !known.contains(key) && !family.ignoredKeys.match(key))
      log::warn("{}: {} is {}, but the {} family has no such key{}, so it has no effect", file_,
                describe(section.path + key), describe(value), family.name,
                holdsAllKeys ? "" : " outside " + family.configSection);
}

Json Scope::evaluate(const Formula &formula) const {
  try {
    return formula.expression.evaluate([&](const std::string &name) { return valueOf(name); });
  } catch (const Error &error) {
    refuse("{} cannot be evaluated for {}{}: {}", formula.where, config_.file(),
           explainInputs(formula), error.what());
  }
}

bool Scope::holds(const Formula &formula) const {
  const Json value = evaluate(formula);
  if (!value.is_boolean())
    refuse("{} must be true or false, but {}", formula.where, explain(formula));
  return value.get<bool>();
}

int64_t Scope::size(const Formula &formula, int64_t limit, std::string_view what) const {
  const int64_t value = wholeNumber(evaluate(formula)).value_or(0);
  if (value < 1 || value > limit)
    refuseValue(formula, fmt::format("{} must be an integer from 1 to {}", what, limit));
  return value;
}

double Scope::positiveNumber(const Formula &formula) const {
  const Json value = evaluate(formula);
  if (!isPositiveFloat(value))
    refuseValue(formula, "must be a positive number within the range of f32");
  return value.get<double>();
}

double Scope::positiveNumberOrNone(const Formula &formula) const {
  return isNull(formula) ? 0 : positiveNumber(formula);
}

std::string Scope::spelling(const Formula &formula) const {
  const std::string &text = formula.expression.text();
  return isLoneKey(formula) ? config_.spelling(text) : text;
}

std::string Scope::explain(const Formula &formula) const {
  const Expression &expression = formula.expression;
  if (isLoneKey(formula))
    return config_.explain(expression.text());
  return fmt::format("{} is {}{}",
                     expression.names().empty() ? formula.where : printable(expression.text()),
                     describe(evaluate(formula)), explainInputs(formula));
}

void Scope::refuseValue(const Formula &formula, std::string_view objection) const {
  if (formula.expression.names().empty())
    refuse("{}, but {}", explain(formula), objection);
  refuse("{}: {}, but {}", config_.file(), explain(formula), objection);
}

Json Scope::valueOf(const std::string &name) const {
  if (name == kLayerName)
    return layer_.value();
  return name == kLayerTypeName ? Json(layerType_) : config_.value(name);
}

bool Scope::isLoneKey(const Formula &formula) const {
  const Expression &expression = formula.expression;
  return !belongsToLayer(expression.text()) && expression.names().contains(expression.text());
}

std::string Scope::explainInputs(const Formula &formula) const {
  std::string inputs;
  for (const std::string &name : formula.expression.names()) {
    inputs += inputs.empty() ? " (" : "; ";
    inputs += belongsToLayer(name) ? fmt::format("{} is {}", name, describe(valueOf(name)))
                                   : config_.explain(name);
  }
  return inputs.empty() ? inputs : inputs + ")";
}

bool isPositiveFloat(const Json &value) {
  return value.is_number() && value.get<double>() >= std::numeric_limits<float>::min() &&
         value.get<double>() <= std::numeric_limits<float>::max();
}

} // namespace ingot::family
