#include "runtime/jinja/access.h"
#include "runtime/jinja/evaluator.h"
#include "runtime/jinja/printing.h"
#include "runtime/support/error.h"

namespace ingot::jinja {

Evaluator::Scope Evaluator::inside(const Scope &outer) {
  auto scope = std::make_shared<Frame>();
  scope->outer = outer;
  return scope;
}

std::string Evaluator::render(const Node &root) { return rendered(root, inside(nullptr)); }

std::string Evaluator::rendered(const Node &body, const Scope &scope) {
  Output out;
  execute(body, scope, out);
  return std::move(out.text);
}

Evaluator::Flow Evaluator::execute(const Node &node, const Scope &scope, Output &out) {
  const Budget::Level level;
  switch (node.form) {
  case Form::Body:
    for (const Node &statement : node.parts)
      if (const Flow flow = execute(statement, scope, out); flow != Flow::Next)
        return flow;
    return Flow::Next;
  case Form::Output: {
    const std::string text = toText(evaluate(node[0], scope));
    append(out.text, text);
    out.memory.add(text.size());
    return Flow::Next;
  }
  case Form::If:
    for (size_t i = 0; i < node.parts.size(); i += 2)
      if (evaluate(node[i], scope).isTrue())
        return execute(node[i + 1], scope, out);
    return Flow::Next;
  case Form::For:
    return loop(node, evaluate(node[1], scope), 0, scope, out);
  case Form::Set:
    assign(node[0], evaluate(node[1], scope), scope);
    return Flow::Next;
  case Form::With: {
    const Scope inner = inside(scope);
    for (size_t i = 0; i + 1 < node.parts.size(); ++i)
      assign(node[i][0], evaluate(node[i][1], scope), inner);
    return execute(node.parts.back(), inner, out);
  }
  default:
    return node.is(Form::Break) ? Flow::Break : Flow::Continue;
  }
}

Evaluator::Flow Evaluator::loop(const Node &node, const Value &sequence, int64_t depth,
                                const Scope &scope, Output &out) {
  const auto turnFor = [&](const Value &item) {
    Scope turn = inside(scope);
    assign(node[0], item, turn);
    return turn;
  };
  Loop::Source source{toSequence(sequence), {}, {}};
  if (!node[2].is(Form::Absent))
    source.accepts = [&](const Value &item) { return evaluate(node[2], turnFor(item)).isTrue(); };
  if (node.value.isTrue())
    source.recurse = [&](const Value &nested) -> Value {
      Output inner;
      loop(node, nested, depth + 1, scope, inner);
      return std::move(inner.text);
    };

  Loop *position = makeObject<Loop>(std::move(source), depth);
  const Value name = "loop";
  // Jinja takes the else branch unless some turn ran to the end of the body.
  bool finishedTurn = false;
  while (const std::optional<Value> item = position->advance()) {
    const Scope turn = turnFor(*item);
    turn->names.set(name, position);
    const Flow flow = execute(node[3], turn, out);
    if (flow == Flow::Break)
      break;
    finishedTurn |= flow == Flow::Next;
  }
  position->close();
  return finishedTurn ? Flow::Next : execute(node[4], inside(scope), out);
}

void Evaluator::assign(const Node &target, Value value, const Scope &scope) {
  line_ = target.line;
  if (target.is(Form::Variable))
    return scope->names.set(target.value, std::move(value));
  if (target.is(Form::Attribute)) {
    const Value owner = evaluate(target[0], scope);
    auto *space = dynamic_cast<Namespace *>(&owner.object());
    if (!space)
      owner.refuseAs("a namespace");
    return space->set(target.value, std::move(value));
  }
  const Value all = toSequence(value);
  if (all.items().size() != target.parts.size())
    refuse("cannot unpack {} values into {} names", all.items().size(), target.parts.size());
  Budget::spend(target.parts.size());
  for (size_t i = 0; i < target.parts.size(); ++i)
    assign(target[i], all.items()[i], scope);
}

} // namespace ingot::jinja
