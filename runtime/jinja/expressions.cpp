#include "runtime/jinja/access.h"
#include "runtime/jinja/builtins.h"
#include "runtime/jinja/evaluator.h"
#include "runtime/support/error.h"

#include <algorithm>

namespace ingot::jinja {

class Evaluator::Macro final : public Object {
public:
  Macro(Evaluator &evaluator, const Node &node, Scope definition)
      : evaluator_(evaluator), node_(node), definition_(std::move(definition)) {}

  const char *typeName() const override { return "Macro"; }
  bool isCallable() const override { return true; }
  Value call(Arguments arguments) override {
    return evaluator_.callMacro(node_, definition_, std::move(arguments));
  }

private:
  Evaluator &evaluator_;
  const Node &node_;
  Scope definition_;
};

Value Evaluator::evaluate(const Node &node, const Scope &scope) {
  const Budget::Level level;
  line_ = node.line;
  switch (node.form) {
  case Form::Constant:
    return node.value;
  case Form::Variable:
    return lookUp(node.value, scope);
  case Form::List:
  case Form::Tuple:
  case Form::Dict:
    return collection(node, scope);
  case Form::Call:
  case Form::Builtin:
    return call(node, scope);
  case Form::Not:
    return !evaluate(node[0], scope).isTrue();
  case Form::And:
  case Form::Or: {
    const Value left = evaluate(node[0], scope);
    return left.isTrue() == node.is(Form::Or) ? left : evaluate(node[1], scope);
  }
  case Form::Comparisons:
    return comparisons(node, scope);
  case Form::Conditional:
    return evaluate(node[evaluate(node[1], scope).isTrue() ? 0 : 2], scope);
  case Form::Rendered:
    return rendered(node[0], inside(scope));
  case Form::Macro:
    return makeObject<Macro>(*this, node, scope);
  default:
    return operation(node, scope);
  }
}

Value Evaluator::lookUp(const Value &name, const Scope &scope) const {
  for (const Frame *frame = scope.get(); frame; frame = frame->outer.get())
    if (const Value *found = frame->names.find(name.string()))
      return *found;
  if (const Value *found = variables_.find(name))
    return *found;
  if (const Builtin *global = findGlobal(name.string()))
    return Value::function(*global, {});
  return Value::undefined(fmt::format("'{}' is undefined", name.string()));
}

Value Evaluator::collection(const Node &node, const Scope &scope) {
  Items items;
  for (const Node &part : node.parts)
    items.push_back(evaluate(part, scope));
  if (!node.is(Form::Dict))
    return {std::move(items), node.is(Form::List) ? Kind::List : Kind::Tuple};
  Entries entries;
  for (size_t i = 0; i < items.size(); i += 2)
    entries.push_back({items[i], items[i + 1]});
  return entries;
}

/// The forms that evaluate all their parts, four at most, and then combine them.
Value Evaluator::operation(const Node &node, const Scope &scope) {
  std::array<Value, 4> parts;
  for (size_t i = 0; i < node.parts.size(); ++i)
    parts[i] = evaluate(node[i], scope);
  line_ = node.line;
  switch (node.form) {
  case Form::Attribute:
    return getAttribute(parts[0], node.value.string());
  case Form::Item:
    return getItem(parts[0], parts[1]);
  case Form::Slice:
    return getSlice(parts[0], parts[1], parts[2], parts[3]);
  case Form::Sign:
    if (!parts[0].isNumber())
      parts[0].refuseAs("a number after a sign");
    return applyOperator(Operator::Multiply, parts[0], node.value);
  default:
    return applyOperator(node.op, parts[0], parts[1]);
  }
}

Value Evaluator::comparisons(const Node &node, const Scope &scope) {
  Value left = evaluate(node[0], scope);
  for (size_t i = 1; i < node.parts.size(); ++i) {
    Value right = evaluate(node[i][0], scope);
    if (!applyOperator(node[i].op, left, right).isTrue())
      return false;
    left = std::move(right);
  }
  return true;
}

Arguments Evaluator::argumentsOf(const Node &node, const Scope &scope) {
  Arguments arguments;
  auto &[positional, named] = arguments;
  for (const Node &part : std::span(node.parts).subspan(1)) {
    if (part.is(Form::Keyword)) {
      named.push_back({part.value, evaluate(part[0], scope)});
    } else if (part.is(Form::Spread)) {
      const Value list = toSequence(evaluate(part[0], scope));
      positional.insert(positional.end(), list.items().begin(), list.items().end());
    } else if (part.is(Form::SpreadNames)) {
      const Value dict = evaluate(part[0], scope);
      named.insert(named.end(), dict.entries().begin(), dict.entries().end());
    } else {
      positional.push_back(evaluate(part, scope));
    }
    // Arguments wait on the stack, outside the count of memory.
    constexpr size_t kMostArguments = 1024;
    if (positional.size() + named.size() > kMostArguments)
      refuse("a call has more than {} arguments", kMostArguments);
  }
  Budget::spend(positional.size() + named.size());
  return arguments;
}

Value Evaluator::call(const Node &node, const Scope &scope) {
  const Value subject = evaluate(node[0], scope);
  Arguments arguments = argumentsOf(node, scope);
  line_ = node.line;
  if (node.is(Form::Builtin))
    return invoke(*node.builtin, subject, std::move(arguments));
  if (subject.is(Kind::Function))
    return invoke(subject.builtin(), subject.self(), std::move(arguments));
  if (!subject.is(Kind::Object))
    subject.refuseAs("something to call");
  return subject.object().call(std::move(arguments));
}

Value Evaluator::callMacro(const Node &macro, const Scope &definition, Arguments arguments) {
  auto &[positional, named] = arguments;
  const Scope scope = inside(definition);
  const auto bindByName = [&](const Value &name) {
    const auto entry = std::ranges::find(arguments.named, name, &Entry::key);
    if (entry == arguments.named.end())
      return false;
    scope->names.set(name, entry->value);
    arguments.named.erase(entry);
    return true;
  };

  const std::span parameters = std::span(macro.parts).subspan(1);
  std::vector<const Node *> unbound;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (i < positional.size())
      scope->names.set(parameters[i].value, positional[i]);
    else if (!bindByName(parameters[i].value))
      unbound.push_back(&parameters[i]);
  }
  bindByName("caller");

  const std::string &name = macro.value.string();
  if (positional.size() > parameters.size() && !macro.takesExtras)
    refuse("the macro '{}' takes {} arguments at most", name, parameters.size());
  if (!named.empty() && !macro.takesExtraNames)
    refuse("the macro '{}' has an unexpected argument '{}'", name, named[0].key.string());
  if (macro.takesExtras)
    scope->names.set("varargs",
                     getSlice({std::move(positional), Kind::Tuple}, parameters.size(), {}, {}));
  if (macro.takesExtraNames)
    scope->names.set("kwargs", std::move(named));

  // A default may refer to any argument.
  for (const Node *parameter : unbound) {
    const Node &fallback = (*parameter)[0];
    scope->names.set(parameter->value,
                     fallback.is(Form::Absent)
                         ? Value::undefined(fmt::format("the argument '{}' was not given",
                                                        parameter->value.string()))
                         : evaluate(fallback, scope));
  }
  return rendered(macro[0], scope);
}

} // namespace ingot::jinja
