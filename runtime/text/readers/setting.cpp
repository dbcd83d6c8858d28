#include "runtime/text/readers/setting.h"

#include "runtime/support/error.h"
#include "runtime/support/text_format.h"

namespace ingot::text {
namespace {

const Json &absent() {
  static const Json null;
  return null;
}

} // namespace

Setting::Setting() : value_(&absent()) {}

Setting Setting::child(const Json *value, std::string place) const {
  Setting result(value ? *value : absent(), file_);
  result.place_ = std::move(place);
  return result;
}

Setting Setting::operator[](const std::string &key) const {
  if (!isNull() && !value_->is_object())
    reject("must be an object");
  const auto found = value_->find(key);
  return child(found == value_->end() ? nullptr : &*found,
               place_.empty() ? key : place_ + "." + key);
}

Setting Setting::operator[](size_t index) const {
  if (!value_->is_array())
    reject("must be an array");
  return child(index < value_->size() ? &(*value_)[index] : nullptr,
               fmt::format("{}[{}]", place_, index));
}

std::vector<Setting> Setting::elements() const {
  if (!isNull() && !value_->is_array())
    reject("must be an array");
  std::vector<Setting> result;
  result.reserve(value_->size());
  for (size_t index = 0; index < value_->size(); ++index)
    result.push_back((*this)[index]);
  return result;
}

std::vector<std::string> Setting::keys() const {
  if (!isNull() && !value_->is_object())
    reject("must be an object");
  std::vector<std::string> result;
  for (const auto &item : value_->items())
    result.push_back(item.key());
  return result;
}

const std::string &Setting::string() const {
  if (!value_->is_string())
    reject("must be a string");
  return value_->get_ref<const std::string &>();
}

bool Setting::boolean(bool ifNull) const {
  if (!isNull() && !value_->is_boolean())
    reject("must be true or false");
  return isNull() ? ifNull : value_->get<bool>();
}

bool Setting::isTokenId(const Json &value) {
  return value.is_number_unsigned() && value.get<uint64_t>() <= kMaxTokenId;
}

int32_t Setting::tokenId() const {
  if (!isTokenId(*value_))
    reject(fmt::format("must be an id from 0 to {}", kMaxTokenId));
  return value_->get<int32_t>();
}

void Setting::reject(std::string_view expectation) const {
  refuse("{}: {:.200} is {}, but {}", file_, place_.empty() ? "the content" : printable(place_),
         isNull() ? "missing" : describe(*value_), expectation);
}

JsonFile JsonFile::read(const std::filesystem::path &path) {
  refuseHugeFile(path);
  return {path, readJsonObject(path)};
}

JsonFile JsonFile::readIfPresent(const std::filesystem::path &path) {
  return isListed(path) ? read(path) : JsonFile{path, Json()};
}

bool isListed(const std::filesystem::path &path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

void refuseHugeFile(const std::filesystem::path &path, uint64_t maxBytes) {
  std::error_code error;
  if (const uintmax_t size = std::filesystem::file_size(path, error); !error && size > maxBytes)
    refuse("{} is {}, but Ingot reads at most {}", path.string(), formatBytes(size),
           formatBytes(maxBytes));
}

} // namespace ingot::text
