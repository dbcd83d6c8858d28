#pragma once

#include "runtime/support/json.h"

#include <string>
#include <utility>
#include <vector>

namespace ingot::text {

/// A value in a tokenizer's JSON that knows its place, so that every refusal can name it. An absent
/// value reads as null. Accessors refuse a value of another type. The JSON must outlive it.
class Setting {
public:
  Setting(const Json &root, std::string file) : value_(&root), file_(std::move(file)) {}

  const Json &json() const { return *value_; }
  bool isNull() const { return value_->is_null(); }

  Setting operator[](const std::string &key) const;
  Setting operator[](size_t index) const;
  /// Of an array; none for null.
  std::vector<Setting> elements() const;
  /// Of an object, sorted; none for null.
  std::vector<std::string> keys() const;

  const std::string &string() const;
  bool boolean(bool ifNull) const;
  int32_t tokenId() const;

  /// Refuses with "<file>: <place> is <value>, but <expectation>".
  [[noreturn]] void reject(std::string_view expectation) const;

  /// Tables are indexed by id, so one large id must not ask for gigabytes.
  static constexpr int32_t kMaxTokenId = (1 << 22) - 1;

private:
  Setting child(const Json *value, std::string place) const;

  const Json *value_;
  std::string file_;
  std::string place_;
};

} // namespace ingot::text
