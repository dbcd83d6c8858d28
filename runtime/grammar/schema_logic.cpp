#include "runtime/grammar/schema_logic.h"

#include "runtime/support/text_format.h"

#include <algorithm>
#include <cmath>

namespace ingot::grammar {
namespace {

/// Of references and combinations that apply to one and the same value.
constexpr int kMaxIndirections = 64;
/// How deep to look for a property that tells two objects apart.
constexpr int kDiscriminatorDepth = 3;
constexpr uint64_t kStepsPerShape = 16;

Types typeOf(const Json &value) {
  if (value.is_number())
    return numberOf(value) == std::floor(numberOf(value)) ? kInteger : kFraction;
  if (value.is_structured())
    return value.is_array() ? kArray : kObject;
  return value.is_string() ? kString : value.is_boolean() ? kBoolean : kNull;
}

/// About what it costs to compare the value with another.
uint64_t stepsToCompare(const Json &value) {
  if (value.is_string())
    return 1 + value.get_ref<const std::string &>().size() / 32;
  uint64_t steps = 1;
  if (value.is_structured())
    for (const auto &item : value.items())
      steps += stepsToCompare(item.value()) + item.key().size() / 32;
  return steps;
}

template <typename Range>
void narrow(Range &range, const Range &other) {
  range.least = std::max(range.least, other.least);
  range.most = std::min(range.most, other.most);
}

template <typename Range>
bool areApart(const Range &a, const Range &b) {
  return a.most < b.least || b.most < a.least;
}

void addOnce(Conjunction &all, const SchemaNode *node) {
  if (node != nullptr && std::ranges::find(all, node) == all.end())
    all.push_back(node);
}

} // namespace

const std::set<Json> *Shape::values() const {
  for (const SchemaNode *node : nodes)
    if (node->values)
      return &*node->values;
  return nullptr;
}

Conjunction Shape::item(size_t index) const {
  Conjunction all;
  for (const SchemaNode *node : nodes)
    addOnce(all, index < node->prefixItems.size() ? node->prefixItems[index] : node->items);
  return all;
}

Conjunction Shape::property(const std::string &name) const {
  Conjunction all;
  for (const SchemaNode *node : nodes) {
    const auto found = node->properties.find(name);
    addOnce(all, found == node->properties.end() ? node->additionalProperties : found->second);
  }
  return all;
}

Conjunction Shape::under(const SchemaNode *SchemaNode::*keyword) const {
  Conjunction all;
  for (const SchemaNode *node : nodes)
    addOnce(all, node->*keyword);
  return all;
}

SchemaLogic::Choices SchemaLogic::product(const Choices &left, const Choices &right) {
  Choices result;
  for (const Conjunction &a : left)
    for (const Conjunction &b : right) {
      budget_.spend(kStepsPerShape + (a.size() + 1) * (b.size() + 1));
      Conjunction &both = result.emplace_back(a);
      for (const SchemaNode *node : b)
        addOnce(both, node);
    }
  return result;
}

const SchemaLogic::Choices &SchemaLogic::choicesOf(const SchemaNode &node, int depth) {
  if (const auto known = choices_.find(&node); known != choices_.end())
    return known->second;
  if (depth > kMaxIndirections)
    refuse("{} has a \"$ref\" at {} that leads back to itself, or through more than {} schemas, "
           "with no object or array between",
           schema_.source, printable(node.place), kMaxIndirections);
  Choices choices{{&node}};
  for (const SchemaNode *part : node.allOf)
    choices = product(choices, choicesOf(*part, depth + 1));
  for (const Conjunction *options : {&node.anyOf, &node.oneOf}) {
    if (options->empty())
      continue;
    Choices any;
    for (const SchemaNode *option : *options)
      std::ranges::move(product(choices, choicesOf(*option, depth + 1)), std::back_inserter(any));
    choices = std::move(any);
  }
  return choices_[&node] = std::move(choices);
}

Shape SchemaLogic::merge(Conjunction nodes) const {
  Limits all;
  for (const SchemaNode *node : nodes) {
    const Limits &own = node->limits;
    all.types &= own.types;
    narrow(all.number, own.number);
    narrow(all.length, own.length);
    narrow(all.items, own.items);
    all.patterns.insert(own.patterns.begin(), own.patterns.end());
    if (!own.number.multipleOf)
      continue;
    if (all.number.multipleOf && all.number.multipleOf != own.number.multipleOf)
      refuse("{} has a second \"multipleOf\" for one value at {}. Give their common multiple.",
             schema_.source, printable(node->place));
    all.number.multipleOf = own.number.multipleOf;
  }
  return {std::move(nodes), std::move(all)};
}

const std::vector<Shape> &SchemaLogic::shapes(const Conjunction &all) {
  budget_.spend(1 + all.size());
  if (const auto known = shapes_.find(all); known != shapes_.end())
    return known->second;
  Choices choices(1);
  for (const SchemaNode *node : all)
    choices = product(choices, choicesOf(*node, 0));
  std::vector<Shape> result;
  for (Conjunction &choice : choices)
    if (Shape shape = merge(std::move(choice)); shape.limits.types != 0)
      result.push_back(std::move(shape));
  return shapes_[all] = std::move(result);
}

bool SchemaLogic::accepts(const Conjunction &all, const Json &value) {
  return std::ranges::any_of(shapes(all), [&](const Shape &one) { return accepts(one, value); });
}

bool SchemaLogic::accepts(const Shape &shape, const Json &value) {
  budget_.spend((1 + shape.nodes.size()) * stepsToCompare(value));
  const Limits &limits = shape.limits;
  const auto omitsIt = [&](const SchemaNode *n) {
    return n->values && !n->values->contains(value);
  };
  if ((limits.types & typeOf(value)) == 0 || std::ranges::any_of(shape.nodes, omitsIt))
    return false;
  if (value.is_number()) {
    const auto &[least, most, step] = limits.number;
    const long double number = numberOf(value);
    return number >= least && number <= most && (!step || step->divides(number));
  }
  if (value.is_string()) {
    const std::u32string text = codePoints(value.get_ref<const std::string &>());
    budget_.spend((1 + limits.patterns.size()) * (1 + text.size() / 8));
    return limits.length.contains(text.size()) &&
           std::ranges::all_of(limits.patterns, [&](auto *set) { return set->accepts(text); });
  }
  return !value.is_structured() || acceptsParts(shape, value);
}

bool SchemaLogic::acceptsParts(const Shape &shape, const Json &value) {
  if (value.is_array()) {
    for (size_t i = 0; i < value.size(); ++i)
      if (!accepts(shape.item(i), value[i]))
        return false;
    return shape.limits.items.contains(value.size());
  }
  for (const auto &item : value.items())
    if (!accepts(shape.property(item.key()), item.value()) ||
        !accepts(shape.under(&SchemaNode::propertyNames), item.key()))
      return false;
  return std::ranges::all_of(required(shape),
                             [&](const auto &name) { return value.contains(name); });
}

std::set<std::string> SchemaLogic::required(const Shape &shape) {
  std::set<std::string> names;
  for (const SchemaNode *node : shape.nodes)
    for (const std::string &name : node->required) {
      budget_.spend(shape.nodes.size() + name.size() / 32);
      names.insert(name);
    }
  return names;
}

bool SchemaLogic::areDisjoint(const Shape &left, const Shape &right, int depth) {
  budget_.spend(1 + left.nodes.size() + right.nodes.size());
  if (const std::set<Json> *values = left.values() ? left.values() : right.values())
    return std::ranges::none_of(
        *values, [&](const Json &value) { return accepts(left, value) && accepts(right, value); });

  Types shared = left.limits.types & right.limits.types;
  if (areApart(left.limits.number, right.limits.number))
    shared &= ~(kInteger | kFraction);
  if (areApart(left.limits.length, right.limits.length))
    shared &= ~kString;
  if (areApart(left.limits.items, right.limits.items))
    shared &= ~kArray;
  if (shared != kObject || depth == 0)
    return shared == 0;
  // An object of both shapes has every property that either requires.
  std::set<std::string> names = required(left);
  names.merge(required(right));
  return std::ranges::any_of(names, [&](const std::string &name) {
    return areDisjoint(left.property(name), right.property(name), depth - 1);
  });
}

bool SchemaLogic::areDisjoint(const Conjunction &left, const Conjunction &right, int depth) {
  for (const Shape &a : shapes(left))
    for (const Shape &b : shapes(right))
      if (!areDisjoint(a, b, depth))
        return false;
  return true;
}

void SchemaLogic::checkOneOf() {
  for (const SchemaNode &node : schema_.nodes) {
    // Each option's shapes, under the keywords that stand beside oneOf.
    std::vector<std::pair<const SchemaNode *, Shape>> seen;
    for (const SchemaNode *option : node.oneOf)
      for (Conjunction &choice : product({{&node}}, choicesOf(*option, 0))) {
        Shape shape = merge(std::move(choice));
        budget_.spend(seen.size());
        for (const auto &[other, otherShape] : seen)
          if (other != option && !areDisjoint(otherShape, shape, kDiscriminatorDepth))
            refuse("{} has a \"oneOf\" whose options {} and {} may both hold for one value. Use "
                   "anyOf, or give each a required property with a const of its own.",
                   schema_.source, printable(other->place), printable(option->place));
        seen.emplace_back(option, std::move(shape));
      }
  }
}

} // namespace ingot::grammar
