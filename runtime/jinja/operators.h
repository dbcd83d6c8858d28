#pragma once

#include "runtime/jinja/value.h"

#include <array>

namespace ingot::jinja {

enum class Operator : uint8_t {
  Equal,
  NotEqual,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  In,
  NotIn,
  Add,
  Subtract,
  Concatenate,
  Multiply,
  Divide,
  FloorDivide,
  Modulo,
  Power,
};

/// In the order of Operator.
constexpr std::array<std::string_view, 16> kOperatorSymbols = {
    "==", "!=", "<", "<=", ">", ">=", "in", "not in", "+", "-", "~", "*", "/", "//", "%", "**"};

/// As in Python, but an integer that would pass 64 bits is refused.
Value applyOperator(Operator op, const Value &left, const Value &right);

/// Entries with equal keys keep their order.
void sortByKey(Entries &entries, bool descending);

} // namespace ingot::jinja
