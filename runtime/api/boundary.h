#pragma once

#include "runtime/support/error.h"

#include <ingot/ingot.h>

#include <cstdlib>
#include <span>
#include <string_view>

/// What every function of the C API does at its border: errors, arguments and results.
namespace ingot::capi {

/// An error that is the fault of one field of a request or of some options.
class FieldError : public Error {
public:
  FieldError(ErrorKind kind, const std::string &field, const std::string &message)
      : Error(kind, message), field_(field) {}
  const char *field() const { return field_.what(); }

private:
  /// Unlike a string, it is copied without throwing.
  std::runtime_error field_;
};

class QueueFull : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The message is the field, a space, and the rest.
template <typename... Args>
[[noreturn]] void failField(ErrorKind kind, const std::string &field,
                            fmt::format_string<Args...> rest, Args &&...args) {
  throw FieldError(kind, field, field + ' ' + fmt::format(rest, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void refuseField(const std::string &field, fmt::format_string<Args...> rest,
                              Args &&...args) {
  failField(ErrorKind::Refused, field, rest, std::forward<Args>(args)...);
}

/// The request's field with which `message` starts, such as "messages[2].role", or else `fallback`.
std::string leadingField(std::string_view message, std::string_view fallback);

/// Calls a part of the runtime that knows no FieldError, and gives its errors their fields.
template <typename Body>
auto blaming(std::string_view fallback, Body body) {
  try {
    return body();
  } catch (const FieldError &) {
    throw;
  } catch (const Error &error) {
    throw FieldError(error.kind(), leadingField(error.what(), fallback), error.what());
  }
}

/// Makes the exception that is being handled this thread's last error.
const ingot_error &recordCurrentException() noexcept;

template <typename Body>
ingot_status guarded(Body body) noexcept {
  try {
    body();
    return INGOT_OK;
  } catch (...) {
    return recordCurrentException().status;
  }
}

template <typename T>
T &required(T *pointer, const char *name) {
  if (!pointer)
    failField(ErrorKind::Usage, name, "is NULL");
  return *pointer;
}

/// Clears an output argument, so that it holds nothing stale after a failure.
template <typename T>
T &output(T *pointer, const char *name) {
  return required(pointer, name) = T{};
}

template <typename T>
std::span<const T> arrayOf(const T *data, size_t count, const char *name) {
  if (!data && count != 0)
    failField(ErrorKind::Usage, name, "is NULL, but has a size of {}", count);
  return {data, count};
}

/// Refuses invalid UTF-8. An absent text is empty.
std::string_view textOf(ingot_string text, const char *name);

/// Refuses a `size` that no version of a struct has had.
void checkStructSize(size_t size, const char *name);

/// Copies a caller's struct, which may be older and so shorter, or newer and so longer.
void copyStruct(const void *given, void *known, size_t knownSize, const char *name);

/// NULL gives every default.
template <typename T>
T readStruct(const T *given, const char *name) {
  T known{};
  size_t knownSize = sizeof known;
  if constexpr (requires { known.reserved; })
    knownSize = offsetof(T, reserved);
  if (given)
    copyStruct(given, &known, knownSize, name);
  return known;
}

/// The two output arguments that receive an array.
template <typename T>
class ArrayOutput {
public:
  ArrayOutput(T **data, const char *dataName, size_t *count, const char *countName)
      : data_(output(data, dataName)), count_(output(count, countName)) {}

  /// Hands over a copy, with a zero after it, for ingot_free.
  void give(std::span<const T> items) const {
    data_ = static_cast<T *>(std::calloc(items.size() + 1, sizeof(T)));
    if (!data_)
      throw std::bad_alloc();
    std::copy(items.begin(), items.end(), data_);
    count_ = items.size();
  }

private:
  T *&data_;
  size_t &count_;
};

} // namespace ingot::capi
