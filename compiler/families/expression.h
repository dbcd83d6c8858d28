#pragma once

#include "runtime/support/json.h"

#include <functional>
#include <memory>
#include <set>
#include <string>

namespace ingot::family {

/// A formula over named JSON values, with Python's operators and precedence so that it can be
/// transcribed from a model's source. Immutable, so safe to share between threads.
///
/// Its refusals say only what is wrong: the caller knows where, and adds that.
class Expression {
public:
  struct Node;
  using Lookup = std::function<Json(const std::string &name)>;

  /// The constant null.
  Expression() : Expression("null") {}
  explicit Expression(std::string text);

  Json evaluate(const Lookup &lookup) const;

  const std::string &text() const { return text_; }
  /// Every name that it mentions, on any branch.
  const std::set<std::string> &names() const { return names_; }

private:
  std::string text_;
  std::set<std::string> names_;
  std::shared_ptr<const Node> root_;
};

} // namespace ingot::family
