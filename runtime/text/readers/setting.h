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
  /// Null, and in no file.
  Setting();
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

  /// The value that goes with this string. Refuses any other, listing the choices.
  template <typename Value>
  Value choose(std::initializer_list<std::pair<std::string_view, Value>> choices) const {
    std::string known;
    for (const auto &[spelling, value] : choices) {
      if (string() == spelling)
        return value;
      known.append(known.empty() ? "" : ", ").append(spelling);
    }
    reject("Ingot supports only " + known);
  }

  /// Refuses with "<file>: <place> is <value>, but <expectation>".
  [[noreturn]] void reject(std::string_view expectation) const;

  /// Tables are indexed by id, so one large id must not ask for gigabytes.
  static constexpr int32_t kMaxTokenId = (1 << 22) - 1;
  static bool isTokenId(const Json &value);

private:
  Setting child(const Json *value, std::string place) const;

  const Json *value_;
  std::string file_;
  std::string place_;
};

/// Owns the values of a JSON file, or those that stand in for another kind of file.
struct JsonFile {
  static JsonFile read(const std::filesystem::path &path);
  /// A file that does not exist reads as null.
  static JsonFile readIfPresent(const std::filesystem::path &path);

  Setting root() const { return {json, path.string()}; }

  std::filesystem::path path;
  Json json;
};

/// True for a dangling link too, so that a damaged hub cache is reported and not passed over.
bool isListed(const std::filesystem::path &path);

/// The default is far above any real tokenizer's file.
void refuseHugeFile(const std::filesystem::path &path, uint64_t maxBytes = uint64_t{128} << 20);

} // namespace ingot::text
