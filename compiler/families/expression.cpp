#include "compiler/families/expression.h"

#include "compiler/checkpoint/model_files.h"
#include "compiler/families/expression_tree.h"
#include "runtime/support/error.h"

#include <cmath>

namespace ingot::family {
namespace {

bool asBoolean(const Json &value) {
  if (!value.is_boolean())
    refuse("{} is not true or false", describe(value));
  return value.get<bool>();
}

double asNumber(const Json &value) {
  if (!value.is_number())
    refuse("{} is not a number", describe(value));
  return value.get<double>();
}

double asDivisor(const Json &value) {
  const double divisor = asNumber(value);
  if (divisor == 0)
    refuse("it divides by zero");
  return divisor;
}

/// Arithmetic is in doubles, which hold every size exactly. Whole results print as integers.
Json fromNumber(double number) {
  if (!std::isfinite(number))
    refuse("it has no finite value");
  const std::optional<int64_t> whole = wholeNumber(number);
  return whole ? Json(*whole) : Json(number);
}

Json element(const Json &container, const Json &index) {
  if (container.is_object() && index.is_string())
    return member(container, index.get<std::string>());
  const std::optional<int64_t> position = wholeNumber(index);
  if (!container.is_array() || !position || *position < 0 ||
      std::cmp_greater_equal(*position, container.size()))
    refuse("{} has no element {}", describe(container), describe(index));
  return container[static_cast<size_t>(*position)];
}

/// As in Python, the result has the sign of the divisor.
double flooredRemainder(double dividend, double divisor) {
  const double truncated = std::fmod(dividend, divisor);
  return truncated != 0 && (truncated < 0) != (divisor < 0) ? truncated + divisor : truncated;
}

Json evaluateNode(const Expression::Node &node, const Expression::Lookup &lookup) {
  const auto operand = [&](size_t index) { return evaluateNode(*node.operands[index], lookup); };
  const auto number = [&](size_t index) { return asNumber(operand(index)); };
  switch (node.operation) {
  case Operation::Constant:
    break;
  case Operation::Name:
    return lookup(node.value.get<std::string>());
  case Operation::Index:
    return element(operand(0), operand(1));
  case Operation::Conditional:
    return operand(asBoolean(operand(0)) ? 1 : 2);
  case Operation::Or:
    return asBoolean(operand(0)) || asBoolean(operand(1));
  case Operation::And:
    return asBoolean(operand(0)) && asBoolean(operand(1));
  case Operation::Not:
    return !asBoolean(operand(0));
  case Operation::Equal:
    return operand(0) == operand(1);
  case Operation::NotEqual:
    return operand(0) != operand(1);
  case Operation::Less:
    return number(0) < number(1);
  case Operation::LessOrEqual:
    return number(0) <= number(1);
  case Operation::Greater:
    return number(0) > number(1);
  case Operation::GreaterOrEqual:
    return number(0) >= number(1);
  case Operation::Add:
    return fromNumber(number(0) + number(1));
  case Operation::Subtract:
    return fromNumber(number(0) - number(1));
  case Operation::Multiply:
    return fromNumber(number(0) * number(1));
  case Operation::Divide:
    return fromNumber(number(0) / asDivisor(operand(1)));
  case Operation::FloorDivide:
    return fromNumber(std::floor(number(0) / asDivisor(operand(1))));
  case Operation::Remainder:
    return fromNumber(flooredRemainder(number(0), asDivisor(operand(1))));
  case Operation::Power:
    return fromNumber(std::pow(number(0), number(1)));
  }
  return node.value.is_number() ? fromNumber(node.value.get<double>()) : node.value;
}

} // namespace

Expression::Expression(std::string text)
    : text_(std::move(text)), root_(parseExpression(text_, names_)) {}

Json Expression::evaluate(const Lookup &lookup) const { return evaluateNode(*root_, lookup); }

} // namespace ingot::family
