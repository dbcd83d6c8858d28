#pragma once

#include "compiler/families/expression.h"

#include <vector>

namespace ingot::family {

enum class Operation {
  Constant,
  Name,
  Index,
  Conditional, ///< Operands: the condition, then the values if true and if false.
  Or,
  And,
  Not,
  Equal,
  NotEqual,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  Remainder,
  Power,
};

struct Expression::Node {
  Operation operation;
  std::vector<std::shared_ptr<const Node>> operands;
  /// A constant's value, or a name's spelling.
  Json value;
};

/// Adds the names that `text` mentions to `names`.
std::shared_ptr<const Expression::Node> parseExpression(std::string_view text,
                                                        std::set<std::string> &names);

} // namespace ingot::family
