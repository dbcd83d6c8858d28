#pragma once

#include "runtime/grammar/char_automaton.h"
#include "runtime/grammar/json_number.h"
#include "runtime/support/json.h"

#include <deque>
#include <map>
#include <set>

namespace ingot::grammar {

/// Bits of a set of JSON types. "number" is both kInteger and kFraction.
using Types = uint8_t;
constexpr Types kNull = 1;
constexpr Types kBoolean = 2;
constexpr Types kInteger = 4;
constexpr Types kFraction = 8;
constexpr Types kString = 16;
constexpr Types kArray = 32;
constexpr Types kObject = 64;
constexpr Types kAllTypes = 127;

struct CountRange {
  uint32_t least = 0;
  uint32_t most = kUnbounded;

  bool contains(size_t count) const { return count >= least && count <= most; }
  auto operator<=>(const CountRange &) const = default;
};

/// What a value must meet, leaving aside what lies inside it.
struct Limits {
  Types types = kAllTypes;
  NumberRange number;
  CountRange length;
  std::set<const CharAutomaton *> patterns;
  CountRange items;
};

/// The keywords of one schema object, checked. References may make cycles.
struct SchemaNode {
  /// A JSON pointer, for messages.
  std::string place;
  Limits limits;
  /// From `enum` and `const`.
  std::optional<std::set<Json>> values;

  std::vector<const SchemaNode *> prefixItems;
  const SchemaNode *items = nullptr;

  /// In the schema's order. Empty without the keyword `properties`.
  std::optional<std::vector<std::string>> propertyOrder;
  std::map<std::string, const SchemaNode *> properties;
  std::vector<std::string> required;
  const SchemaNode *additionalProperties = nullptr;
  const SchemaNode *propertyNames = nullptr;

  /// The target of `$ref` too.
  std::vector<const SchemaNode *> allOf;
  std::vector<const SchemaNode *> anyOf;
  std::vector<const SchemaNode *> oneOf;
};

/// A JSON Schema of draft 2020-12. Moving it keeps its nodes in place.
struct Schema {
  std::string source;
  /// The root, and then all that it reaches.
  std::deque<SchemaNode> nodes;
  /// By regular expression.
  std::map<std::string, CharAutomaton> patterns;
};

/// Refuses a keyword that is malformed or unsupported. Each message starts with `source`.
Schema readSchema(std::string_view text, const std::string &source, Budget &budget);

long double numberOf(const Json &number);

} // namespace ingot::grammar
