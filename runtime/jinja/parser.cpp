#include "runtime/jinja/parser.h"

#include "runtime/jinja/expression_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace ingot::jinja {
namespace {

bool mentions(const Node &node, std::string_view name) {
  return (node.is(Form::Variable) && node.value.string() == name) ||
         std::ranges::any_of(node.parts, [&](const Node &part) { return mentions(part, name); });
}

/// Reads statements. Those that only dress up others become the others: a macro is a Set of a
/// Macro, and a filter block is an Output of a filter on a Rendered.
class Parser : ExpressionParser {
public:
  using ExpressionParser::ExpressionParser;

  /// Stops at the name of one of the `closers`, or without any at the template's end.
  Node body(std::initializer_list<std::string_view> closers = {}) {
    const Nesting nesting(*this);
    Node node = make(Form::Body);
    while (peek().type != Token::Type::End) {
      if (peek().type == Token::Type::Text) {
        const Value &text = next().value;
        add(node, wrap(Form::Output, make(Form::Constant, text)));
      } else if (skip("{{")) {
        add(node, wrap(Form::Output, tuple()));
        expect("}}");
      } else {
        expect("{%");
        if (std::ranges::count(closers, peek().spelling) != 0)
          return node;
        add(node, statement());
        expect("%}");
      }
    }
    if (closers.size() != 0)
      refuseAt(node.line, fmt::format("this block has no '{}'", *std::rbegin(closers)));
    return node;
  }

private:
  /// From the end of a tag to the name of the one that follows its body.
  Node bodyUntil(std::initializer_list<std::string_view> closers) {
    skip(":");
    expect("%}");
    return body(closers);
  }

  Node block(std::string_view closer) {
    Node node = bodyUntil({closer});
    next();
    return node;
  }

  /// A block that `break` and `continue` cannot leave.
  Node closedBlock(std::string_view closer) {
    const bool outer = std::exchange(inLoop_, false);
    Node node = block(closer);
    inLoop_ = outer;
    return node;
  }

  Node statement() {
    const uint32_t line = peek().line;
    const std::string tag = expectName().string();
    if (tag == "if")
      return ifStatement();
    if (tag == "for")
      return forStatement();
    if (tag == "set")
      return setStatement();
    if (tag == "with")
      return withStatement();
    if (tag == "macro")
      return macroStatement();
    if (tag == "call")
      return callStatement();
    if (tag == "filter")
      return wrap(Form::Output, filteredBlock(filter({}), "endfilter"));
    if (tag == "generation")
      return wrap(Form::With, closedBlock("endgeneration"));
    if (tag != "break" && tag != "continue")
      refuseAt(line, fmt::format("the tag '{}' is unknown or out of place", tag));
    if (!inLoop_)
      refuseAt(line, fmt::format("'{}' is outside any loop", tag));
    return make(tag == "break" ? Form::Break : Form::Continue);
  }

  Node ifStatement() {
    Node node = make(Form::If);
    do {
      add(node, tuple(&Parser::disjunction));
      add(node, bodyUntil({"elif", "else", "endif"}));
    } while (skip("elif"));
    if (next().spelling == "else") {
      add(node, make(Form::Constant, true));
      add(node, block("endif"));
    }
    return node;
  }

  Node forStatement() {
    Node node = wrap(Form::For, tuple(&Parser::target));
    expect("in");
    add(node, tuple(&Parser::disjunction));
    add(node, skip("if") ? expression() : Node());
    node.value = skip("recursive");
    const bool outer = std::exchange(inLoop_, true);
    add(node, bodyUntil({"else", "endfor"}));
    inLoop_ = outer;
    add(node, next().spelling == "else" ? block("endfor") : make(Form::Body));
    return node;
  }

  Node setStatement() {
    Node node = wrap(Form::Set, tuple(&Parser::target));
    add(node, skip("=") ? tuple() : filteredBlock({}, "endset"));
    return node;
  }

  /// Reads any further filters, then the block that the first of them takes.
  Node filteredBlock(Node filters, std::string_view closer) {
    while (skip("|"))
      filters = filter(std::move(filters));
    Node rendered = wrap(Form::Rendered, closedBlock(closer));
    filters.height += rendered.height;
    Node *subject = &filters;
    while (!subject->is(Form::Absent))
      subject = subject->parts.data();
    *subject = std::move(rendered);
    return filters;
  }

  Node withStatement() {
    Node node = make(Form::With);
    while (!at("%}")) {
      if (!node.parts.empty())
        expect(",");
      Node assignment = wrap(Form::Set, target());
      expect("=");
      add(assignment, expression());
      add(node, std::move(assignment));
    }
    add(node, block("endwith"));
    return node;
  }

  /// A Macro that has its parameters, if any follow, but no body yet.
  Node signature(Value name) {
    Node macro = wrap(Form::Macro, {}, std::move(name));
    if (!skip("("))
      return macro;
    while (!skip(")")) {
      Value parameter = expectName();
      add(macro, wrap(Form::Keyword, skip("=") ? expression() : Node(), std::move(parameter)));
      if (!at(")"))
        expect(",");
    }
    return macro;
  }

  Node withBody(Node macro, std::string_view closer) {
    macro.parts[0] = closedBlock(closer);
    macro.height = std::max(macro.height, macro[0].height + 1);
    macro.takesExtras = mentions(macro[0], "varargs");
    macro.takesExtraNames = mentions(macro[0], "kwargs");
    return macro;
  }

  Node macroStatement() {
    const Value name = expectName();
    Node node = wrap(Form::Set, make(Form::Variable, name));
    add(node, withBody(signature(name), "endmacro"));
    return node;
  }

  Node callStatement() {
    Node caller = signature("caller");
    Node call = expression();
    if (!call.is(Form::Call))
      refuseAt(call.line, "'call' needs a call of a macro");
    add(call, wrap(Form::Keyword, withBody(std::move(caller), "endcall"), "caller"));
    return wrap(Form::Output, std::move(call));
  }

  bool inLoop_ = false;
};

} // namespace

Node parse(std::string_view source) { return Parser(tokenize(source)).body(); }

} // namespace ingot::jinja
