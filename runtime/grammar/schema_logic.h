#pragma once

#include "runtime/grammar/schema.h"

namespace ingot::grammar {

/// Schemas that one value must all meet. With none, any value will do.
using Conjunction = std::vector<const SchemaNode *>;

/// One way to meet a schema: a conjunction of which only each node's own keywords count, as every
/// reference is followed and every choice is made.
struct Shape {
  Conjunction nodes;
  /// Those of all nodes at once.
  Limits limits;

  /// Some node's list of values. Null if none has one.
  const std::set<Json> *values() const;

  Conjunction item(size_t index) const;
  Conjunction property(const std::string &name) const;
  /// What the nodes hold under one keyword, such as &SchemaNode::propertyNames.
  Conjunction under(const SchemaNode *SchemaNode::*keyword) const;
};

/// Reasons about the values that a schema accepts. Not thread-safe.
class SchemaLogic {
public:
  SchemaLogic(const Schema &schema, Budget &budget) : schema_(schema), budget_(budget) {}

  /// A value meets `all` exactly if it has one of these shapes. They live as long as this object.
  const std::vector<Shape> &shapes(const Conjunction &all);

  std::set<std::string> required(const Shape &shape);

  bool accepts(const Conjunction &all, const Json &value);
  bool accepts(const Shape &shape, const Json &value);

  /// shapes() reads oneOf as anyOf. This refuses the schema unless that is provably the same.
  void checkOneOf();

private:
  using Choices = std::vector<Conjunction>;

  const Choices &choicesOf(const SchemaNode &node, int depth);
  Choices product(const Choices &left, const Choices &right);
  Shape merge(Conjunction nodes) const;
  bool acceptsParts(const Shape &shape, const Json &value);
  bool areDisjoint(const Shape &left, const Shape &right, int depth);
  bool areDisjoint(const Conjunction &left, const Conjunction &right, int depth);

  const Schema &schema_;
  Budget &budget_;
  std::map<const SchemaNode *, Choices> choices_;
  std::map<Conjunction, std::vector<Shape>> shapes_;
};

} // namespace ingot::grammar
