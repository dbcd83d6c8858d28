#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace ingot {

/// Chosen by what the caller should do about it. The values are the programs' exit codes.
enum class ErrorKind {
  Machine = 1,    ///< I/O, network or driver: try again, or elsewhere.
  Usage = 2,      ///< Correct the command or the call.
  Refused = 3,    ///< A damaged or unsupported checkpoint, plan or request.
  DoesNotFit = 4, ///< Give it more memory, or ask for less.
};

/// The one exception type. Its message gives the fact and, where there is one, the remedy.
class Error : public std::runtime_error {
public:
  Error(ErrorKind kind, const std::string &message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

private:
  ErrorKind kind_;
};

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args &&...args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args &&...args) {
  fail(ErrorKind::Refused, format, std::forward<Args>(args)...);
}

/// Fails with "cannot <action> <subject>: <errno's text>".
[[noreturn]] void failWithErrno(const char *action, const std::string &subject);

} // namespace ingot
