#pragma once

#include "runtime/jinja/value.h"

namespace ingot::chat {

/// A part of a request, which knows its path. Each accessor refuses a value of another type, and
/// its message starts with that path. An absent part is null.
class Field {
public:
  explicit Field(jinja::Value value, std::string path = "")
      : value_(std::move(value)), path_(std::move(path)) {}

  const jinja::Value &value() const { return value_; }
  const std::string &path() const { return path_; }
  bool isNull() const { return value_.is(jinja::Kind::None); }

  Field operator[](std::string_view key) const;
  Field at(size_t index) const;
  /// Of a list. 0 for null.
  size_t size() const;
  const std::string &string() const;
  const jinja::Entries &entries() const;
  bool flagOr(bool fallback) const;

  /// Refuses with "PATH is VALUE, but must be `expected`".
  [[noreturn]] void mustBe(std::string_view expected) const;

private:
  jinja::Value value_;
  std::string path_;
};

} // namespace ingot::chat
