#include "compiler/families/expression_tree.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace ingot::family {
namespace {

using Tree = std::shared_ptr<const Expression::Node>;

/// Parsing and evaluation recurse, and this bounds their depth.
constexpr size_t kMaxLength = 500;

enum Precedence { Lowest, Or, And, Not, Comparison, Sum, Product, Sign, Power };

struct Infix {
  std::string_view spelling;
  Operation operation;
  Precedence precedence;
};

/// A spelling comes before those that it starts with.
constexpr auto kInfixes = std::to_array<Infix>({
    {"or", Operation::Or, Or},
    {"and", Operation::And, And},
    {"==", Operation::Equal, Comparison},
    {"!=", Operation::NotEqual, Comparison},
    {"<=", Operation::LessOrEqual, Comparison},
    {">=", Operation::GreaterOrEqual, Comparison},
    {"<", Operation::Less, Comparison},
    {">", Operation::Greater, Comparison},
    {"+", Operation::Add, Sum},
    {"-", Operation::Subtract, Sum},
    {"**", Operation::Power, Power},
    {"*", Operation::Multiply, Product},
    {"//", Operation::FloorDivide, Product},
    {"/", Operation::Divide, Product},
    {"%", Operation::Remainder, Product},
});

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isWordCharacter(char c) {
  return isDigit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

Tree apply(Operation operation, std::vector<Tree> operands, Json value = {}) {
  return std::make_shared<Expression::Node>(
      Expression::Node{operation, std::move(operands), std::move(value)});
}

Tree constant(Json value) { return apply(Operation::Constant, {}, std::move(value)); }

/// Precedence climbing. Not thread-safe.
class Parser {
public:
  Parser(std::string_view text, std::set<std::string> &names) : rest_(text), names_(names) {
    advance(0);
  }

  Tree whole() {
    Tree tree = conditional();
    if (!rest_.empty())
      refuseExpected("an operator");
    return tree;
  }

private:
  Tree conditional() {
    Tree ifTrue = binary(Lowest);
    if (!accept("if"))
      return ifTrue;
    Tree condition = binary(Lowest);
    expect("else");
    return apply(Operation::Conditional, {condition, ifTrue, conditional()});
  }

  /// Takes operators that bind more tightly than `floor`.
  Tree binary(Precedence floor) {
    Tree left = prefixed(floor);
    bool compared = false;
    while (true) {
      const auto infix = std::ranges::find_if(
          kInfixes, [&](const Infix &candidate) { return isNext(candidate.spelling); });
      if (infix == kInfixes.end() || infix->precedence <= floor)
        return left;
      if (infix->precedence == Comparison && std::exchange(compared, true))
        refuseExpected("`and` between comparisons");
      advance(infix->spelling.size());
      // a ** b ** c is a ** (b ** c); all others group from the left.
      left = apply(infix->operation,
                   {left, binary(infix->precedence == Power ? Sign : infix->precedence)});
    }
  }

  Tree prefixed(Precedence floor) {
    if (floor <= Not && accept("not"))
      return apply(Operation::Not, {binary(Not)});
    if (accept("-"))
      return apply(Operation::Subtract, {constant(0), binary(Sign)});
    Tree tree = atom();
    while (accept("[")) {
      tree = apply(Operation::Index, {tree, conditional()});
      expect("]");
    }
    return tree;
  }

  Tree atom() {
    if (accept("(")) {
      Tree inner = conditional();
      expect(")");
      return inner;
    }
    if (accept("true"))
      return constant(true);
    if (accept("false"))
      return constant(false);
    if (accept("null"))
      return constant(nullptr);
    if (rest_.starts_with('\''))
      return string();
    if (!rest_.empty() && isDigit(rest_.front()))
      return number();
    return name();
  }

  Tree string() {
    const size_t close = rest_.find('\'', 1);
    if (close == std::string_view::npos)
      refuseExpected("a string with a closing quote");
    Tree tree = constant(std::string(rest_.substr(1, close - 1)));
    advance(close + 1);
    return tree;
  }

  Tree number() {
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc())
      refuseExpected("a number in range");
    advance(end - rest_.data());
    return constant(value);
  }

  Tree name() {
    const std::string word(nextWord());
    if (word.empty() || word == "if" || word == "else" || word == "and" || word == "or" ||
        word == "not")
      refuseExpected("a value");
    advance(word.size());
    names_.insert(word);
    return apply(Operation::Name, {}, word);
  }

  std::string_view nextWord() const {
    return {rest_.begin(), std::ranges::find_if_not(rest_, isWordCharacter)};
  }

  bool isNext(std::string_view token) const {
    return isWordCharacter(token.front()) ? nextWord() == token : rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!isNext(token))
      return false;
    advance(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      refuseExpected(fmt::format("`{}`", token));
  }

  void advance(size_t characters) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' ', characters), rest_.size()));
  }

  [[noreturn]] void refuseExpected(const std::string &expected) const {
    refuse("expected {} at {}", expected, rest_.empty() ? "the end" : describe(std::string(rest_)));
  }

  std::string_view rest_;
  std::set<std::string> &names_;
};

} // namespace

Tree parseExpression(std::string_view text, std::set<std::string> &names) {
  if (text.size() > kMaxLength)
    refuse("it has {} characters, and the limit is {}", text.size(), kMaxLength);
  return Parser(text, names).whole();
}

} // namespace ingot::family
