#pragma once

#include "compiler/families/description.h"

#include <map>

namespace ingot::family {

/// A config.json read through a family's keys: aliases followed, defaults filled in, and types,
/// supported values and requirements checked. Not thread-safe.
class ModelConfig {
public:
  /// Warns of keys that the family does not know.
  ModelConfig(const Description &family, const Json &config, std::string file);

  const std::string &file() const { return file_; }
  const Json &value(const std::string &key) const { return settings_.at(key).value; }
  /// The key as this config spells it.
  const std::string &spelling(const std::string &key) const { return settings_.at(key).spelling; }
  /// "head_dim is 7", and for a default, where it comes from.
  std::string explain(const std::string &key) const;

  /// Layers mostly read the same settings, and would repeat each warning.
  void warnOnce(const std::string &message);

private:
  struct Setting {
    Json value;
    std::string spelling;
    /// Empty for a value that the config gives.
    std::string origin;
  };

  /// An object of the config, and what goes before its keys in messages.
  struct Section {
    const Json &values;
    std::string path;
  };

  Section keysSection(const Description &family, const Json &config) const;
  std::optional<Setting> written(const ConfigKey &key, const Section &section) const;
  Setting byDefault(const ConfigKey &key) const;
  void check(const ConfigKey &key) const;
  void warnOfUnknownKeys(const Description &family, const Section &section,
                         bool holdsAllKeys) const;

  std::string file_;
  std::map<std::string, Setting> settings_;
  std::set<std::string> warnings_;
};

/// Evaluates formulas against a config, for one layer or for the whole model. Its refusals name the
/// keys that a faulty value came from. Not thread-safe. The config must outlive it.
class Scope {
public:
  explicit Scope(const ModelConfig &config, std::optional<int64_t> layer = std::nullopt,
                 std::string layerType = "")
      : config_(config), layer_(layer), layerType_(std::move(layerType)) {}

  /// Empty outside the layers, and in a family without types of layer.
  const std::string &layerType() const { return layerType_; }

  Json evaluate(const Formula &formula) const;
  bool holds(const Formula &formula) const;
  /// An integer from 1 to `limit`. `what` names it in the refusal: "the number of layers".
  int64_t size(const Formula &formula, int64_t limit, std::string_view what) const;
  double positiveNumber(const Formula &formula) const;
  /// 0 for null.
  double positiveNumberOrNone(const Formula &formula) const;
  bool isNull(const Formula &formula) const { return evaluate(formula).is_null(); }

  /// The formula's text, or for a lone key, its spelling in the config.
  std::string spelling(const Formula &formula) const;
  /// "4 * n_embd is 512 (n_embd is 128)".
  std::string explain(const Formula &formula) const;
  /// Refuses with "<config file>: <explanation>, but <objection>".
  [[noreturn]] void refuseValue(const Formula &formula, std::string_view objection) const;

private:
  Json valueOf(const std::string &name) const;
  bool isLoneKey(const Formula &formula) const;
  std::string explainInputs(const Formula &formula) const;

  const ModelConfig &config_;
  std::optional<int64_t> layer_;
  std::string layerType_;
};

/// A number above zero that f32 holds as a normal value.
bool isPositiveFloat(const Json &value);

} // namespace ingot::family
