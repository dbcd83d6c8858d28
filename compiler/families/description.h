#pragma once

#include "compiler/families/expression.h"
#include "compiler/families/model_spec.h"

#include <optional>
#include <string>
#include <variant>
#include <vector>

/// A family's description, parsed and validated but not yet applied to a config.
/// docs/families.md gives the meaning of each field.
namespace ingot::family {

/// The name by which expressions inside `layers` read the layer's index.
inline constexpr std::string_view kLayerName = "layer";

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
  Formula epsilon, bias;
};

struct Rope {
  Formula when, base, parameters, originalContext;
};

struct Attention {
  Formula heads, kvHeads, headSize, scale;
  std::optional<Rope> rope;
  /// Query, key and value: three projections, or one that holds them in that order.
  std::vector<Projection> inputs;
  Projection output;
};

struct FeedForward {
  Formula width, activation;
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
  Formula when;
  Norm norm;
  std::vector<Branch> branches;
};

struct Head {
  std::string module;
  Formula bias, tied;
};

struct Description {
  /// The file that it came from, for messages.
  std::string source;
  std::string name;
  std::vector<std::string> modelTypes, architectures;

  /// Each key follows those that its default reads.
  std::vector<ConfigKey> keys;
  std::vector<Requirement> requirements;
  Patterns ignoredKeys;

  std::vector<std::string> optionalPrefixes;
  Patterns skippedTensors;
  bool overflowsF16 = false;

  Formula vocabulary, context, width;
  std::string tokenEmbedding;
  std::optional<std::string> positionEmbedding;
  Formula layerCount;
  /// The text before and after the index in the names of a layer's modules.
  std::string beforeLayerIndex, afterLayerIndex;
  std::vector<Residual> residuals;
  Norm finalNorm;
  Head head;
};

/// Refuses any field that is unknown, missing or malformed, whether or not a config would reach it.
Description parseDescription(const Json &json, const std::string &source);

} // namespace ingot::family
