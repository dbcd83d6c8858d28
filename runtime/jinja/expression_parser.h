#pragma once

#include "runtime/jinja/lexer.h"
#include "runtime/jinja/syntax.h"

#include <optional>

namespace ingot::jinja {

/// Reads expressions from tokens, by recursive descent. Not thread-safe.
class ExpressionParser {
public:
  explicit ExpressionParser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

protected:
  const Token &peek(size_t ahead = 0) const;
  const Token &next();
  bool at(std::string_view spelling) const { return peek().spelling == spelling; }
  bool skip(std::string_view spelling);
  void expect(std::string_view spelling);
  Value expectName();
  [[noreturn]] void refuseNext(std::string_view expected) const;

  /// A node at the current line.
  Node make(Form form, Value value = {}) const;
  Node wrap(Form form, Node part, Value value = {}) const;
  static void add(Node &whole, Node part);

  /// Bounds the parser's own recursion for as long as it lives.
  class Nesting {
  public:
    explicit Nesting(ExpressionParser &parser);
    Nesting(const Nesting &) = delete;
    Nesting &operator=(const Nesting &) = delete;
    ~Nesting() { --depth_; }

  private:
    uint32_t &depth_;
  };

  Node expression();
  /// An expression without `if`, which may follow it in a for statement.
  Node disjunction();
  /// One element, or a tuple of several with no parentheses.
  Node tuple(Node (ExpressionParser::*element)() = &ExpressionParser::expression);
  /// What can be assigned to: a name, `namespace.name`, or targets in parentheses.
  Node target();
  /// After a `|`.
  Node filter(Node subject);

private:
  Node conjunction();
  Node negation();
  Node comparison();
  std::optional<Operator> takeOperator(Operator first, Operator last);
  Node binary(size_t level);
  Node unary(bool withFilters);
  Node primary();
  Node collection(Form form, std::string_view closer);
  Node postfix(Node node);
  Node subscript(Node owner);
  Node test(Node subject);
  Node builtin(Node subject, bool isTest);
  void addArguments(Node &call);

  std::vector<Token> tokens_;
  size_t position_ = 0;
  uint32_t depth_ = 0;
};

} // namespace ingot::jinja
