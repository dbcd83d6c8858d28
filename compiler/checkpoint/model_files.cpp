#include "compiler/checkpoint/model_files.h"

#include <cmath>

namespace ingot {

bool isPresent(const std::filesystem::path &path) {
  std::error_code unreadable;
  return std::filesystem::exists(std::filesystem::symlink_status(path, unreadable));
}

const Json &member(const Json &object, const std::string &key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

std::optional<int64_t> wholeNumber(const Json &value) {
  if (!value.is_number())
    return std::nullopt;
  const auto number = value.get<double>();
  if (std::abs(number) >= 0x1p53 || number != std::trunc(number))
    return std::nullopt;
  return static_cast<int64_t>(number);
}

bool isUnset(const Json &value) { return value.is_null() || (value.is_object() && value.empty()); }

} // namespace ingot
