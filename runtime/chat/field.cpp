#include "runtime/chat/field.h"

#include "runtime/jinja/json.h"
#include "runtime/jinja/strings.h"
#include "runtime/support/error.h"

namespace ingot::chat {

using jinja::Kind;

Field Field::operator[](std::string_view key) const {
  entries();
  const jinja::Value *member = value_.findName(key);
  return Field(member ? *member : jinja::Value(),
               std::string(path_.empty() ? "" : path_ + ".").append(key));
}

Field Field::at(size_t index) const {
  return Field(value_.items()[index], fmt::format("{}[{}]", path_, index));
}

size_t Field::size() const {
  if (isNull())
    return 0;
  if (!value_.is(Kind::List))
    mustBe("a list");
  return value_.items().size();
}

const std::string &Field::string() const {
  if (!value_.is(Kind::String))
    mustBe("a string");
  return value_.string();
}

const jinja::Entries &Field::entries() const {
  if (!value_.is(Kind::Dict))
    mustBe("an object");
  return value_.entries();
}

bool Field::flagOr(bool fallback) const {
  if (!isNull() && !value_.is(Kind::Boolean))
    mustBe("true or false");
  return isNull() ? fallback : value_.isTrue();
}

void Field::mustBe(std::string_view expected) const {
  constexpr size_t kLongest = 120;
  std::string found = isNull() ? "missing" : jinja::toJson(value_);
  if (const size_t kept = jinja::offsetOfCharacter(found, kLongest); kept < found.size())
    found = found.substr(0, kept) + "...";
  refuse("{} is {}, but must be {}", path_.empty() ? "the request" : path_, found, expected);
}

} // namespace ingot::chat
