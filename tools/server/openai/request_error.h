#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace ingot::openai {

/// A failure as OpenAI's clients expect to hear of it.
class RequestError : public std::runtime_error {
public:
  /// `code` is a literal, or null.
  RequestError(int status, const std::string &message, const std::string &param = "",
               const char *code = nullptr)
      : std::runtime_error(message), status_(status), param_(param), code_(code) {}

  /// Any exception, with the status that its kind deserves.
  static RequestError from(const std::exception &error);

  /// The HTTP status.
  int status() const { return status_; }
  /// The field at fault, or empty.
  const char *param() const { return param_.what(); }

  /// `{"error": {"message", "type", "param", "code"}}`, on one line.
  std::string body() const;

private:
  int status_;
  /// Unlike a string, it is copied without throwing.
  std::runtime_error param_;
  const char *code_;
};

/// Throws a 400 whose message is the field's name, a space and the rest.
template <typename... Args>
[[noreturn]] void reject(const std::string &field, fmt::format_string<Args...> format,
                         Args &&...args) {
  throw RequestError(400, field + ' ' + fmt::format(format, std::forward<Args>(args)...), field);
}

/// Either kind of JSON value as text, which is valid UTF-8 whatever its strings hold.
template <typename AnyJson>
std::string oneLine(const AnyJson &value) {
  return value.dump(-1, ' ', false, AnyJson::error_handler_t::replace);
}

} // namespace ingot::openai
