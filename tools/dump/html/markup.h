#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace ingot::dump {

/// A piece of HTML or SVG. Only literals become markup, so no name from a plan can.
class Markup {
public:
  template <size_t N>
  static Markup ofLiteral(const char (&literal)[N]) {
    Markup markup;
    markup.text_ = literal;
    return markup;
  }

  /// Appends the literal with its {} filled in. Strings are escaped, for text and for quoted
  /// attributes alike, and other Markup is kept as it is.
  template <size_t N, typename... Values>
  Markup &add(const char (&literal)[N], const Values &...values) {
    text_ += fmt::format(fmt::runtime(literal), spell(values)...);
    return *this;
  }

  const std::string &str() const { return text_; }

private:
  static std::string spell(std::string_view text);
  static std::string spell(const Markup &markup) { return markup.text_; }

  template <typename Number>
    requires std::is_arithmetic_v<Number>
  static std::string spell(Number number) {
    if constexpr (std::is_floating_point_v<Number>)
      return fmt::format("{:.6g}", number);
    else
      return std::to_string(number);
  }

  std::string text_;
};

} // namespace ingot::dump
