#include "tools/server/openai/fields.h"

#include "tools/server/openai/request_error.h"

#include <cmath>

namespace ingot::openai {
namespace {

/// The position after the string that opens at `at`.
size_t skipString(std::string_view json, size_t at) {
  for (++at; json[at] != '"'; ++at)
    at += json[at] == '\\' ? 1 : 0;
  return at + 1;
}

/// The position of the comma or bracket that follows the value at `at`.
size_t skipValue(std::string_view json, size_t at) {
  for (int depth = 0;;) {
    const char c = json[at];
    if (depth == 0 && (c == ',' || c == '}'))
      return at;
    depth += (c == '{' || c == '[') - (c == '}' || c == ']');
    at = c == '"' ? skipString(json, at) : at + 1;
  }
}

/// The text of a member of a valid, non-empty object: of the last, if the key is repeated.
/// nlohmann's ordered_json would keep the order too, but takes quadratic time on many keys.
std::string_view memberText(std::string_view object, const char *key) {
  std::string_view found;
  for (size_t at = 0; object[at] != '}';) {
    const size_t keyStart = object.find('"', at);
    const size_t keyEnd = skipString(object, keyStart);
    const size_t valueStart = object.find(':', keyEnd) + 1;
    at = skipValue(object, valueStart);
    if (Json::parse(object.substr(keyStart, keyEnd - keyStart)) == key)
      found = object.substr(valueStart, at - valueStart);
  }
  return found;
}

} // namespace

Fields::Fields(const Json &object, std::string_view text, std::string path)
    : object_(&object), text_(text), path_(std::move(path)) {}

const Json *Fields::find(const char *key) const {
  const auto entry = object_->find(key);
  return entry == object_->end() || entry->is_null() ? nullptr : &*entry;
}

const Json *Fields::find(const char *key, bool (Json::*hasType)() const noexcept,
                         const char *type) const {
  const Json *value = find(key);
  if (value && !(value->*hasType)())
    rejectValue(pathOf(key), *value, type);
  return value;
}

std::string Fields::pathOf(std::string_view key) const {
  return fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key);
}

std::optional<bool> Fields::boolean(const char *key) const {
  const Json *value = find(key, &Json::is_boolean, "true or false");
  return value ? std::optional(value->get<bool>()) : std::nullopt;
}

std::optional<double> Fields::number(const char *key) const {
  const Json *value = find(key, &Json::is_number, "a number");
  return value ? std::optional(value->get<double>()) : std::nullopt;
}

std::optional<int64_t> Fields::integer(const char *key, int64_t least, int64_t most) const {
  const Json *value = find(key);
  if (!value)
    return std::nullopt;
  const std::optional<int64_t> result = integerWithin(*value, least, most);
  if (!result)
    rejectValue(pathOf(key), *value, fmt::format("a whole number from {} to {}", least, most));
  return result;
}

std::optional<std::string> Fields::string(const char *key) const {
  const Json *value = find(key, &Json::is_string, "a string");
  return value ? std::optional(value->get<std::string>()) : std::nullopt;
}

std::optional<Fields> Fields::object(const char *key) const {
  const Json *value = find(key, &Json::is_object, "an object");
  return value ? std::optional(Fields(*value, memberText(text_, key), pathOf(key))) : std::nullopt;
}

Json parseBody(std::string_view body) {
  // The parser would take it for the end.
  if (body.find('\0') != std::string_view::npos)
    throw RequestError(400,
                       "the request's body is not valid JSON: it holds a NUL byte. Send UTF-8.");
  Json value = parseJson(body, "the request's body");
  if (!value.is_object())
    throw RequestError(
        400, fmt::format("the request's body is {}, but must be a JSON object", describe(value)));
  return value;
}

void rejectValue(const std::string &path, const Json &value, std::string_view wanted) {
  reject(path, "is {}, but must be {}", describe(value), wanted);
}

std::optional<int64_t> integerWithin(const Json &value, int64_t least, int64_t most) {
  constexpr double kLargestExact = 0x1p53;
  if (!value.is_number() || (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX))
    return std::nullopt;
  if (const auto real = value.get<double>();
      value.is_number_float() && (real != std::trunc(real) || std::abs(real) > kLargestExact))
    return std::nullopt;
  const auto result = value.get<int64_t>();
  return result >= least && result <= most ? std::optional(result) : std::nullopt;
}

std::vector<int32_t> readTokenIds(const Json &list, const std::string &path, int64_t vocabSize) {
  if (!list.is_array())
    rejectValue(path, list, "a list of token ids");
  std::vector<int32_t> ids;
  ids.reserve(list.size());
  for (const Json &item : list) {
    const std::optional<int64_t> id = integerWithin(item, 0, vocabSize - 1);
    if (!id)
      reject(path, "has {} at position {}, but the vocabulary's ids are 0 to {}", describe(item),
             ids.size(), vocabSize - 1);
    ids.push_back(static_cast<int32_t>(*id));
  }
  return ids;
}

} // namespace ingot::openai
