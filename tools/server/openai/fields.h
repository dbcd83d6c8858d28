#pragma once

#include "runtime/support/json.h"

#include <optional>
#include <vector>

namespace ingot::openai {

/// Reads one object of a request. A null field counts as absent, and a wrong one throws a
/// RequestError that names it. It refers to the value and the text that it is given.
class Fields {
public:
  /// `text` is what `object` was parsed from, and `path` is empty for the whole body.
  Fields(const Json &object, std::string_view text, std::string path = "");

  const Json *find(const char *key) const;
  /// The field's name in messages: "stream_options.include_usage".
  std::string pathOf(std::string_view key) const;

  std::optional<bool> boolean(const char *key) const;
  std::optional<double> number(const char *key) const;
  std::optional<int64_t> integer(const char *key, int64_t least, int64_t most = INT32_MAX) const;
  std::optional<std::string> string(const char *key) const;
  std::optional<Fields> object(const char *key) const;

  /// The object as it was written. Unlike a Json, it has its keys in order.
  std::string_view text() const { return text_; }

private:
  const Json *find(const char *key, bool (Json::*hasType)() const noexcept, const char *type) const;

  const Json *object_;
  std::string_view text_;
  std::string path_;
};

/// The body's value, which must be an object.
Json parseBody(std::string_view body);

[[noreturn]] void rejectValue(const std::string &path, const Json &value, std::string_view wanted);

/// A whole number in the range. Some languages write 5 as 5.0, so that is one too.
std::optional<int64_t> integerWithin(const Json &value, int64_t least, int64_t most);

std::vector<int32_t> readTokenIds(const Json &list, const std::string &path, int64_t vocabSize);

} // namespace ingot::openai
