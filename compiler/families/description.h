#pragma once

#include "compiler/families/expression.h"
#include "compiler/families/model_spec.h"

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

/// A family's description, parsed and validated but not yet applied to a config.
/// docs/families.md gives the meaning of each field.
namespace ingot::family {

/// The names by which expressions inside a layer read its index and its type.
inline constexpr std::string_view kLayerName = "layer";
inline constexpr std::string_view kLayerTypeName = "layer_type";

/// An expression, and the file and field that hold it.
struct Formula {
  Expression expression;
  std::string where;
};

/// Shell patterns over names.
struct Patterns {
  std::vector<std::string> patterns;

  bool match(const std::string &name) const;
};

struct KeyType {
  std::string_view name;
  /// Completes "must be ...".
  std::string_view requirement;
  bool (*accepts)(const Json &);
};

struct ConfigKey {
  std::string name;
  /// Other spellings. One that is present wins over `name`.
  std::vector<std::string> aliases;
  KeyType type;
  /// At most one is set. With neither, the key is required.
  std::optional<Json> defaultValue;
  std::optional<Formula> defaultFrom;
  /// An explicit null is a value, and does not ask for the default.
  bool keepsNull = false;
  /// Where the keys are in a section of the config, this one is sought outside it first.
  bool topLevel = false;
  /// Empty if any value of the type can be honoured.
  std::vector<Json> supported;
};

struct Requirement {
  Formula condition;
  std::string reason;
};

/// The tensors `module`.weight and, if `bias` holds, `module`.bias.
struct Projection {
  std::string module;
  Formula bias;
  bool transposed = false;
};

struct Norm {
  spec::Norm::Kind kind = spec::Norm::Kind::Rms;
  std::string module;
  Formula epsilon, bias, gainOffset;
};

/// A norm that a block can do without.
struct OptionalNorm {
  Norm norm;
  Formula when;
  /// For queries and keys: it spans the whole projection, and not each head.
  bool acrossHeads = false;
};

struct Rope {
  Formula when, base, parameters, overrides, originalContext, adjacent;
  /// How much of each head turns. At most one is set, and with neither all of it does.
  std::optional<Formula> fraction, dimensions;
  /// Types that mean another in this family.
  std::map<std::string, std::string> typeAliases;
};

struct Attention {
  Formula heads, kvHeads, headSize, scale, window, scoreCap;
  std::optional<Rope> rope;
  std::optional<OptionalNorm> queryNorm, keyNorm;
  /// Query, key and value: three projections, or one that holds them in that order.
  std::vector<Projection> inputs;
  Projection output;
};

struct FeedForward {
  Formula width, activation;
  /// Where AWQ stores divisors for the activation's output.
  std::optional<std::string> activationModule;
  bool gated = false;
  /// The gate, if any, and up: a projection each, or one that holds them in that order.
  std::vector<Projection> inputs;
  Projection down;
};

struct Branch {
  Formula when;
  std::variant<Attention, FeedForward> block;
};

struct Residual {
  Formula when, multiplier;
  std::optional<OptionalNorm> norm, postNorm;
  std::vector<Branch> branches;
};

/// A layer's type is its entry in the list `listed`, or where that is null, `otherwise`.
struct LayerTypes {
  Formula listed, otherwise;
  std::vector<std::string> supported;
};

struct Head {
  std::string module;
  Formula bias, tied, multiplier, cap;
};

/// A checkpoint may have `stored` where a description's name starts with `described`.
struct PrefixAlias {
  std::string described, stored;
};

struct Description {
  /// The file that it came from, for messages.
  std::string source;
  std::string name;
  std::vector<std::string> modelTypes, architectures;

  /// The object of config.json that holds the keys. Empty for the top level.
  std::string configSection;
  /// Each key follows those that its default reads.
  std::vector<ConfigKey> keys;
  std::vector<Requirement> requirements;
  Patterns ignoredKeys;

  std::vector<PrefixAlias> prefixAliases;
  Patterns skippedTensors;
  bool overflowsF16 = false;

  Formula vocabulary, context, width, embeddingMultiplier;
  std::string tokenEmbedding;
  std::optional<std::string> positionEmbedding;
  Formula layerCount;
  std::optional<LayerTypes> layerTypes;
  /// The text before and after the index in the names of a layer's modules.
  std::string beforeLayerIndex, afterLayerIndex;
  std::vector<Residual> residuals;
  Norm finalNorm;
  Head head;
};

/// Refuses any field that is unknown, missing or malformed, whether or not a config would reach it.
Description parseDescription(const Json &json, const std::string &source);

} // namespace ingot::family
