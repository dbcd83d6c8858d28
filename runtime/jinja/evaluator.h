#pragma once

#include "runtime/jinja/objects.h"
#include "runtime/jinja/syntax.h"

namespace ingot::jinja {

/// Walks a template's tree for one rendering, within a Budget. Not thread-safe.
class Evaluator {
public:
  explicit Evaluator(const Value &variables) : variables_(variables) {}

  std::string render(const Node &root);

  /// Where the work is, or where it failed.
  uint32_t line() const { return line_; }

private:
  /// The names that a loop's turn, a macro or a block sets. They end with it.
  struct Frame;
  using Scope = std::shared_ptr<Frame>;
  struct Frame {
    Scope outer;
    Bindings names;
  };
  static Scope inside(const Scope &outer);

  struct Output {
    std::string text;
    Budget::Memory memory;
  };

  enum class Flow { Next, Break, Continue };
  class Macro;

  // expressions.cpp
  Value evaluate(const Node &node, const Scope &scope);
  Value lookUp(const Value &name, const Scope &scope) const;
  Value collection(const Node &node, const Scope &scope);
  Value operation(const Node &node, const Scope &scope);
  Value comparisons(const Node &node, const Scope &scope);
  Value call(const Node &node, const Scope &scope);
  Arguments argumentsOf(const Node &node, const Scope &scope);
  Value callMacro(const Node &macro, const Scope &definition, Arguments arguments);

  // statements.cpp
  Flow execute(const Node &node, const Scope &scope, Output &out);
  Flow loop(const Node &node, const Value &sequence, int64_t depth, const Scope &scope,
            Output &out);
  void assign(const Node &target, Value value, const Scope &scope);
  std::string rendered(const Node &body, const Scope &scope);

  const Value &variables_;
  uint32_t line_ = 1;
};

} // namespace ingot::jinja
