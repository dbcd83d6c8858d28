#include "runtime/grammar/json_rules.h"

#include "runtime/grammar/json_string.h"
#include "runtime/grammar/schema_logic.h"

#include <algorithm>

namespace ingot::grammar {
namespace {

constexpr StateId kEnd = Automaton::kEnd;

/// One rule for each type of each shape. Arrays and objects are written from a queue, after their
/// start is known, so that a schema may refer to itself.
class RuleWriter {
public:
  RuleWriter(Builder &builder, SchemaLogic &logic) : builder_(builder), logic_(logic) {}

  std::vector<StateId> writeAll(const SchemaNode &root) {
    std::vector<StateId> rules = rulesFor({&root});
    while (!queue_.empty()) {
      const auto [shape, type, rule] = queue_.back();
      queue_.pop_back();
      type == kArray ? writeArray(*shape, rule) : writeObject(*shape, rule);
    }
    return rules;
  }

private:
  /// Finds the rule for `key`, or else has `make` add it.
  template <typename Key, typename Make>
  static StateId shared(std::map<Key, StateId> &rules, std::type_identity_t<Key> key,
                        const Make &make) {
    const auto [entry, isNew] = rules.try_emplace(std::move(key));
    if (isNew)
      entry->second = make();
    return entry->second;
  }

  std::vector<StateId> rulesFor(const Conjunction &all) {
    std::vector<StateId> rules;
    for (const Shape &shape : logic_.shapes(all)) {
      const Limits &limits = shape.limits;
      builder_.budget().spend(shape.nodes.size());
      if (shape.values() != nullptr) {
        rules.push_back(shared(shapeRules_, {shape.nodes, 0}, [&] { return listRule(shape, {}); }));
        continue;
      }
      if (const Types words = limits.types & (kNull | kBoolean))
        rules.push_back(shared(shapeRules_, {{}, words}, [&] { return wordRule(words); }));
      if ((limits.types & kInteger) != 0) {
        const bool isInteger = (limits.types & kFraction) == 0;
        rules.push_back(shared(numberRules_, {limits.number, isInteger},
                               [&] { return addNumberRule(builder_, limits.number, isInteger); }));
      }
      if ((limits.types & kString) != 0)
        rules.push_back(shared(stringRules_, {limits.length, limits.patterns},
                               [&] { return stringRule(limits, {}); }));
      for (const Types type : {kArray, kObject})
        if ((limits.types & type) != 0)
          rules.push_back(shared(shapeRules_, {shape.nodes, type}, [&] {
            return queue_.emplace_back(Container{&shape, type, builder_.state()}).rule;
          }));
    }
    return rules;
  }

  StateId value(StateId from, const Conjunction &all) {
    const StateId to = builder_.state();
    for (const StateId rule : rulesFor(all))
      builder_.call(from, rule, to);
    return to;
  }

  StateId punctuation(StateId from, std::string_view mark) {
    return builder_.whitespace(builder_.text(from, mark));
  }

  StateId literal(StateId from, const Json &json) {
    if (!json.is_structured() || json.empty())
      return builder_.text(from, json.dump());
    std::string_view mark = json.is_array() ? "[" : "{";
    for (const auto &item : json.items()) {
      from = punctuation(from, std::exchange(mark, ","));
      if (json.is_object())
        from = punctuation(literal(from, item.key()), ":");
      from = literal(from, item.value());
    }
    return builder_.text(builder_.whitespace(from), json.is_array() ? "]" : "}");
  }

  StateId wordRule(Types types) {
    const StateId rule = builder_.state();
    for (const std::string_view word : {"null", "true", "false"})
      if ((types & (word == "null" ? kNull : kBoolean)) != 0)
        builder_.empty(builder_.text(rule, word), kEnd);
    return rule;
  }

  /// The shape's listed values. With `taken`, only the strings, and none of those.
  StateId listRule(const Shape &shape, const std::set<std::string> *taken) {
    const StateId rule = builder_.state();
    for (const Json &json : *shape.values())
      if (logic_.accepts(shape, json) &&
          (!taken || (json.is_string() && !taken->contains(json.get<std::string>()))))
        builder_.empty(literal(rule, json), kEnd);
    return rule;
  }

  StateId stringRule(const Limits &limits, const std::set<std::string> &taken) {
    Budget &budget = builder_.budget();
    CharAutomaton values =
        CharAutomaton::allBut(taken, budget)
            .intersect(CharAutomaton::atLeast(limits.length.least, budget), budget);
    for (const CharAutomaton *pattern : limits.patterns)
      values = values.intersect(*pattern, budget);
    return addStringRule(builder_, values, limits.length.most);
  }

  /// The items up to the least count, and those with a schema of their own, have their own states.
  /// The rest go round one loop, and the counter bounds them.
  void writeArray(const Shape &shape, StateId rule) {
    const auto [least, most] = shape.limits.items;
    size_t distinct = std::max<size_t>(least, 1);
    for (const SchemaNode *node : shape.nodes)
      distinct = std::max(distinct, node->prefixItems.size());

    const StateId closing = builder_.state();
    builder_.symbol(builder_.whitespace(closing), ']', kEnd);
    StateId state = punctuation(rule, "[");
    if (least == 0)
      builder_.symbol(state, ']', kEnd);
    for (size_t index = 0; index < std::min<size_t>(distinct, most); ++index) {
      state = value(index == 0 ? state : punctuation(state, ","), shape.item(index));
      if (index + 1 >= least)
        builder_.empty(state, closing);
    }
    if (most <= distinct)
      return;
    const StateId comma = builder_.text(state, ",");
    if (most != kUnbounded) {
      builder_[state].counts = true;
      builder_[comma].limit = most - distinct;
    }
    builder_.empty(value(builder_.whitespace(comma), shape.item(distinct)), state);
  }

  /// The named properties in the schema's order, each optional one with a way round it, and then
  /// any others.
  void writeObject(const Shape &shape, StateId rule) {
    std::set<std::string> stillRequired = logic_.required(shape);
    std::vector<std::string> names;
    for (const SchemaNode *node : shape.nodes)
      if (node->propertyOrder)
        names.insert(names.end(), node->propertyOrder->begin(), node->propertyOrder->end());
    for (const SchemaNode *node : shape.nodes)
      names.insert(names.end(), node->required.begin(), node->required.end());

    const StateId closing = builder_.state();
    builder_.symbol(builder_.whitespace(closing), '}', kEnd);
    const StateId opened = punctuation(rule, "{");
    if (stillRequired.empty())
      builder_.symbol(opened, '}', kEnd);
    StateId beforeKey = builder_.state();
    builder_.empty(opened, beforeKey);

    const auto member = [&](StateId afterKey, const Conjunction &schema, StateId next) {
      const StateId afterValue = value(punctuation(afterKey, ":"), schema);
      builder_.empty(punctuation(afterValue, ","), next);
      if (stillRequired.empty())
        builder_.empty(afterValue, closing);
    };
    const Conjunction nameSchema = shape.under(&SchemaNode::propertyNames);
    std::set<std::string> taken;
    for (const std::string &name : names) {
      builder_.budget().spend(shape.nodes.size());
      if (!taken.insert(name).second)
        continue;
      const StateId next = builder_.state();
      if (stillRequired.erase(name) == 0)
        builder_.empty(beforeKey, next);
      if (logic_.accepts(nameSchema, name))
        member(literal(beforeKey, name), shape.property(name), next);
      beforeKey = next;
    }

    // Who lists properties and says nothing of others does not want a model to invent them.
    const Conjunction others = shape.under(&SchemaNode::additionalProperties);
    const auto lists = [](const SchemaNode *node) { return node->propertyOrder.has_value(); };
    if (others.empty() ? std::ranges::none_of(shape.nodes, lists) : !logic_.shapes(others).empty())
      member(otherKey(beforeKey, nameSchema, taken), others, beforeKey);
  }

  StateId otherKey(StateId from, const Conjunction &schema, const std::set<std::string> &taken) {
    const StateId to = builder_.state();
    for (const Shape &shape : logic_.shapes(schema))
      if ((shape.limits.types & kString) != 0)
        builder_.call(
            from, shape.values() ? listRule(shape, &taken) : stringRule(shape.limits, taken), to);
    return to;
  }

  struct Container {
    const Shape *shape;
    Types type;
    StateId rule;
  };

  Builder &builder_;
  SchemaLogic &logic_;
  std::vector<Container> queue_;
  std::map<std::pair<Conjunction, Types>, StateId> shapeRules_;
  std::map<std::pair<NumberRange, bool>, StateId> numberRules_;
  std::map<std::pair<CountRange, std::set<const CharAutomaton *>>, StateId> stringRules_;
};

} // namespace

std::vector<StateId> addSchemaRules(Builder &builder, std::string_view schema,
                                    const std::string &source) {
  builder.budget().setSubject(source);
  const Schema parsed = readSchema(schema, source, builder.budget());
  SchemaLogic logic(parsed, builder.budget());
  logic.checkOneOf();
  return RuleWriter(builder, logic).writeAll(parsed.nodes.front());
}

} // namespace ingot::grammar
