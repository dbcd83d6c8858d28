#include "runtime/jinja/expression_parser.h"

#include "runtime/jinja/builtins.h"
#include "runtime/jinja/printing.h"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::jinja {
namespace {

constexpr uint32_t kMaxNesting = 100;
/// Freeing a tree recurses, and a chain such as a + b + c makes it higher without nesting.
constexpr uint32_t kMaxHeight = 400;

/// The first and last operator of each level, from the loosest binding. All group to the left.
constexpr std::pair<Operator, Operator> kLevels[] = {
    {Operator::Add, Operator::Subtract},
    {Operator::Concatenate, Operator::Concatenate},
    {Operator::Multiply, Operator::Modulo},
    {Operator::Power, Operator::Power},
};

} // namespace

const Token &ExpressionParser::peek(size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token &ExpressionParser::next() {
  const Token &token = peek();
  ++position_;
  return token;
}

bool ExpressionParser::skip(std::string_view spelling) {
  const bool found = at(spelling);
  position_ += found ? 1 : 0;
  return found;
}

void ExpressionParser::expect(std::string_view spelling) {
  if (!skip(spelling))
    refuseNext(fmt::format("'{}'", spelling));
}

Value ExpressionParser::expectName() {
  if (peek().type != Token::Type::Name)
    refuseNext("a name");
  return next().spelling;
}

void ExpressionParser::refuseNext(std::string_view expected) const {
  const Token &token = peek();
  const std::string found = token.type == Token::Type::End
                                ? "the template's end"
                                : represent(token.spelling.empty() ? token.value : token.spelling);
  refuseAt(token.line, fmt::format("expected {}, but found {}", expected, found));
}

Node ExpressionParser::make(Form form, Value value) const {
  Node node;
  node.form = form;
  node.line = tokens_[std::clamp<size_t>(position_, 1, tokens_.size()) - 1].line;
  node.value = std::move(value);
  return node;
}

Node ExpressionParser::wrap(Form form, Node part, Value value) const {
  Node node = make(form, std::move(value));
  add(node, std::move(part));
  return node;
}

void ExpressionParser::add(Node &whole, Node part) {
  whole.height = std::max(whole.height, part.height + 1);
  if (whole.height > kMaxHeight)
    refuseAt(whole.line, fmt::format("this chains more than {} operations", kMaxHeight));
  whole.parts.push_back(std::move(part));
}

ExpressionParser::Nesting::Nesting(ExpressionParser &parser) : depth_(parser.depth_) {
  if (++depth_ > kMaxNesting)
    refuseAt(parser.peek().line, fmt::format("this nests deeper than {} levels", kMaxNesting));
}

Node ExpressionParser::tuple(Node (ExpressionParser::*element)()) {
  Node first = (this->*element)();
  if (!at(","))
    return first;
  Node node = wrap(Form::Tuple, std::move(first));
  while (skip(",") && !at(")") && !at("}}") && !at("%}") && !at("in"))
    add(node, (this->*element)());
  return node;
}

Node ExpressionParser::target() {
  const Nesting nesting(*this);
  if (skip("(")) {
    Node node = tuple(&ExpressionParser::target);
    expect(")");
    return node;
  }
  Node node = make(Form::Variable, expectName());
  if (skip("."))
    return wrap(Form::Attribute, std::move(node), expectName());
  return node;
}

Node ExpressionParser::expression() {
  const Nesting nesting(*this);
  Node node = disjunction();
  while (skip("if")) {
    node = wrap(Form::Conditional, std::move(node));
    add(node, disjunction());
    add(node, skip("else") ? expression()
                           : make(Form::Constant, Value::undefined("this 'if' has no 'else'")));
  }
  return node;
}

Node ExpressionParser::disjunction() {
  Node node = conjunction();
  while (skip("or")) {
    node = wrap(Form::Or, std::move(node));
    add(node, conjunction());
  }
  return node;
}

Node ExpressionParser::conjunction() {
  Node node = negation();
  while (skip("and")) {
    node = wrap(Form::And, std::move(node));
    add(node, negation());
  }
  return node;
}

Node ExpressionParser::negation() {
  if (!skip("not"))
    return comparison();
  const Nesting nesting(*this);
  return wrap(Form::Not, negation());
}

std::optional<Operator> ExpressionParser::takeOperator(Operator first, Operator last) {
  if (last == Operator::NotIn && peek(1).spelling == "in" && skip("not") && skip("in"))
    return Operator::NotIn;
  for (auto i = static_cast<size_t>(first); i <= static_cast<size_t>(last); ++i)
    if (skip(kOperatorSymbols[i]))
      return static_cast<Operator>(i);
  return std::nullopt;
}

Node ExpressionParser::comparison() {
  Node node = binary(0);
  for (bool isFirst = true; const auto op = takeOperator(Operator::Equal, Operator::NotIn);
       isFirst = false) {
    if (isFirst)
      node = wrap(Form::Comparisons, std::move(node));
    add(node, wrap(Form::Binary, binary(0)));
    node.parts.back().op = *op;
  }
  return node;
}

Node ExpressionParser::binary(size_t level) {
  if (level == std::size(kLevels))
    return unary(/*withFilters=*/true);
  Node node = binary(level + 1);
  while (const auto op = takeOperator(kLevels[level].first, kLevels[level].second)) {
    node = wrap(Form::Binary, std::move(node));
    node.op = *op;
    add(node, binary(level + 1));
  }
  return node;
}

Node ExpressionParser::unary(bool withFilters) {
  Node node;
  if (at("-") || at("+")) {
    const Nesting nesting(*this);
    const int sign = next().spelling == "-" ? -1 : 1;
    node = wrap(Form::Sign, unary(/*withFilters=*/false), sign);
  } else {
    node = postfix(primary());
  }
  while (withFilters && (at("|") || at("is")))
    node = next().spelling == "|" ? filter(std::move(node)) : test(std::move(node));
  return node;
}

Node ExpressionParser::primary() {
  if (peek().type == Token::Type::Constant) {
    Value value = next().value;
    if (!value.is(Kind::String))
      return make(Form::Constant, std::move(value));
    std::string text = value.string();
    while (peek().type == Token::Type::Constant && peek().value.is(Kind::String))
      text += next().value.string();
    return make(Form::Constant, std::move(text));
  }
  if (skip("true") || skip("True"))
    return make(Form::Constant, true);
  if (skip("false") || skip("False"))
    return make(Form::Constant, false);
  if (skip("none") || skip("None"))
    return make(Form::Constant);
  if (skip("["))
    return collection(Form::List, "]");
  if (skip("{"))
    return collection(Form::Dict, "}");
  if (skip("(")) {
    Node node = at(")") ? make(Form::Tuple) : tuple();
    expect(")");
    return node;
  }
  if (peek().type != Token::Type::Name)
    refuseNext("an expression");
  return make(Form::Variable, expectName());
}

Node ExpressionParser::collection(Form form, std::string_view closer) {
  Node node = make(form);
  while (!skip(closer)) {
    add(node, expression());
    if (form == Form::Dict) {
      expect(":");
      add(node, expression());
    }
    if (!at(closer))
      expect(",");
  }
  return node;
}

Node ExpressionParser::postfix(Node node) {
  while (true) {
    if (skip("[")) {
      node = subscript(std::move(node));
    } else if (skip("(")) {
      node = wrap(Form::Call, std::move(node));
      addArguments(node);
    } else if (!skip(".")) {
      return node;
    } else if (peek().value.is(Kind::Integer)) {
      node = wrap(Form::Item, std::move(node));
      add(node, primary());
    } else {
      node = wrap(Form::Attribute, std::move(node), expectName());
    }
  }
}

Node ExpressionParser::subscript(Node owner) {
  Node node = wrap(Form::Item, std::move(owner));
  add(node, at(":") ? make(Form::Constant) : expression());
  if (at(":")) {
    node.form = Form::Slice;
    while (node.parts.size() < 4)
      add(node, skip(":") && !at(":") && !at("]") ? expression() : make(Form::Constant));
  }
  expect("]");
  return node;
}

void ExpressionParser::addArguments(Node &call) {
  while (!skip(")")) {
    if (at("*") || at("**")) {
      const Form form = next().spelling == "*" ? Form::Spread : Form::SpreadNames;
      add(call, wrap(form, expression()));
    } else if (peek(1).spelling == "=") {
      Value name = expectName();
      next();
      add(call, wrap(Form::Keyword, expression(), std::move(name)));
    } else {
      add(call, expression());
    }
    if (!at(")"))
      expect(",");
  }
}

Node ExpressionParser::builtin(Node subject, bool isTest) {
  const Value name = expectName();
  Node node = wrap(Form::Builtin, std::move(subject));
  node.builtin = isTest ? findTest(name.string()) : findFilter(name.string());
  if (!node.builtin)
    refuseAt(node.line,
             fmt::format("there is no {} named '{}'", isTest ? "test" : "filter", name.string()));
  if (skip("("))
    addArguments(node);
  else if (isTest && !at("else") && !at("or") && !at("and") &&
           (peek().type != Token::Type::Symbol || at("[") || at("{")))
    add(node, postfix(primary()));
  return node;
}

Node ExpressionParser::filter(Node subject) { return builtin(std::move(subject), false); }

Node ExpressionParser::test(Node subject) {
  if (skip("not"))
    return wrap(Form::Not, builtin(std::move(subject), true));
  return builtin(std::move(subject), true);
}

} // namespace ingot::jinja
