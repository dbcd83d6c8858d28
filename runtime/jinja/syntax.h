#pragma once

#include "runtime/jinja/operators.h"
#include "runtime/jinja/value.h"

namespace ingot::jinja {

/// A part of a parsed template. Each form's comment lists its parts.
struct Node {
  enum class Form : uint8_t {
    Absent, ///< An optional part that was left out.

    Constant,    ///< `value` is the constant.
    Variable,    ///< `value` is the name, as for every form that has one.
    List,        ///< items...
    Tuple,       ///< items...
    Dict,        ///< (key, value)...
    Attribute,   ///< owner
    Item,        ///< owner, key
    Slice,       ///< owner, start, stop, step
    Call,        ///< callee, arguments...
    Builtin,     ///< A filter or a test: subject, arguments...
    Keyword,     ///< An argument by name, or a parameter: its value or default
    Spread,      ///< `*list` as an argument: list
    SpreadNames, ///< `**dict` as an argument: dict
    Not,         ///< operand
    Sign,        ///< operand, which is multiplied by `value`
    And,         ///< left, right
    Or,          ///< left, right
    Binary,      ///< left, right
    Comparisons, ///< `a < b < c`: a, then a Binary that holds only its right for each further one
    Conditional, ///< result, condition, alternative
    Rendered,    ///< The text that statements write: Body
    Macro,       ///< Body, Keyword... `value` is its name.

    Body,     ///< statements...
    Output,   ///< expression
    If,       ///< (condition, Body)...
    For,      ///< target, sequence, condition, Body, else's Body. `value` is whether it recurses.
    Set,      ///< target, expression
    With,     ///< Set..., Body
    Break,    ///<
    Continue, ///<
  };

  const Node &operator[](size_t index) const { return parts[index]; }
  bool is(Form other) const { return form == other; }

  Form form = Form::Absent;
  Operator op = Operator::Equal;
  /// For a Macro: whether its body names `varargs`, and `kwargs`.
  bool takesExtras = false;
  bool takesExtraNames = false;
  uint32_t line = 0;
  uint32_t height = 0;
  Value value;
  const Builtin *builtin = nullptr;
  std::vector<Node> parts;
};

using Form = Node::Form;

} // namespace ingot::jinja
