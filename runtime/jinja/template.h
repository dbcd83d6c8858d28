#pragma once

#include "runtime/jinja/budget.h"
#include "runtime/jinja/value.h"
#include "runtime/support/error.h"

/// The Jinja language, as transformers sets it up for chat templates.
namespace ingot::jinja {

struct Node;

/// A template called raise_exception. The message is the template's own.
class Raised : public Error {
public:
  explicit Raised(const std::string &message) : Error(ErrorKind::Refused, message) {}
};

/// A parsed template. Immutable, so thread-safe. A refusal's message starts with "line N: ".
class Template {
public:
  /// Refuses broken syntax, and unknown tags, filters and tests.
  explicit Template(std::string_view source);

  /// `variables` is a dict. Refuses where Python would raise an error, and beyond the limits.
  std::string render(const Value &variables, const Limits &limits = {}) const;

private:
  std::shared_ptr<const Node> root_;
};

} // namespace ingot::jinja
