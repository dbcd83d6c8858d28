#include "runtime/jinja/value.h"

#include "runtime/jinja/budget.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <array>
#include <map>

namespace ingot::jinja {
namespace {

/// Printing, comparing and freeing a value recurse.
constexpr uint32_t kMaxDepth = 256;

/// Beyond this many entries a dict's string keys get an index.
constexpr size_t kSmallDict = 12;

} // namespace

struct Value::Content {
  void holds(const Value &part) {
    depth = std::max(depth, part.depth() + 1);
    if (depth > kMaxDepth)
      refuse("a value nests deeper than {} levels", kMaxDepth);
  }

  uint32_t depth = 0;
  Budget::Memory memory;
};

struct Value::Text : Content {
  std::string text;
};

struct Value::Sequence : Content {
  Items items;
};

struct Value::Dict : Content {
  /// Both give the number of entries for a key that is absent.
  size_t placeOfName(std::string_view key) const {
    Budget::spendOnBytes(key.size());
    if (isIndexed) {
      const auto found = index.find(key);
      return found == index.end() ? entries.size() : found->second;
    }
    size_t place = 0;
    while (place < entries.size() &&
           (!entries[place].key.is(Kind::String) || entries[place].key.text() != key))
      ++place;
    return place;
  }

  size_t placeOf(const Value &key) const {
    if (key.is(Kind::String))
      return placeOfName(key.text());
    return std::ranges::find_if(entries, [&](const Entry &entry) { return entry.key == key; }) -
           entries.begin();
  }

  Entries entries;
  bool isIndexed = false;
  std::map<std::string_view, size_t> index;
};

Value::Value(Kind kind, int64_t integer) : kind_(kind), integer_(integer) {}
Value::Value() : Value(Kind::None, 0) {}
Value::Value(double number) : kind_(Kind::Float), float_(number) {}
Value::Value(Object *object) : kind_(Kind::Object), object_(object) {}
Value::Value(std::string_view text) : Value(std::string(text)) {}
Value::Value(const char *text) : Value(std::string(text)) {}

Value::Value(std::string text) : Value(Kind::String, 0) {
  Budget::checkText(text.size());
  auto content = std::make_shared<Text>();
  content->memory.add(sizeof(Text) + text.size());
  content->text = std::move(text);
  content_ = std::move(content);
}

Value::Value(Items items, Kind kind) : Value(kind, 0) {
  auto content = std::make_shared<Sequence>();
  content->memory.add(sizeof(Sequence) + items.size() * sizeof(Value));
  for (const Value &item : items)
    content->holds(item);
  content->items = std::move(items);
  content_ = std::move(content);
}

Value::Value(Entries entries) : Value(Kind::Dict, 0) {
  auto dict = std::make_shared<Dict>();
  dict->memory.add(sizeof(Dict) + entries.size() * 2 * sizeof(Entry));
  dict->isIndexed = entries.size() > kSmallDict;
  for (Entry &entry : entries) {
    dict->holds(entry.key.asKey());
    dict->holds(entry.value);
    const size_t place = dict->placeOf(entry.key);
    if (place < dict->entries.size()) {
      dict->entries[place].value = std::move(entry.value);
      continue;
    }
    if (dict->isIndexed && entry.key.is(Kind::String))
      dict->index.emplace(entry.key.text(), place);
    dict->entries.push_back(std::move(entry));
  }
  content_ = std::move(dict);
}

// Out of line, as they are most of an interpreter's machine code otherwise.
Value::Value(const Value &) = default;
Value::Value(Value &&) noexcept = default;
Value &Value::operator=(const Value &) = default;
Value &Value::operator=(Value &&) noexcept = default;
Value::~Value() = default;

Value Value::undefined(std::string reason) {
  Value value(std::move(reason));
  value.kind_ = Kind::Undefined;
  return value;
}

Value Value::markup(std::string text) {
  Value value(std::move(text));
  value.integer_ = 1;
  return value;
}

Value Value::hugeInteger(double nearest, std::string digits) {
  Value value(nearest);
  value.content_ = Value(std::move(digits)).content_;
  return value;
}

Value Value::function(const Builtin &builtin, const Value &self) {
  Value value(Items{self}, Kind::Function);
  value.builtin_ = &builtin;
  return value;
}

const std::string &Value::text() const { return static_cast<const Text &>(*content_).text; }
uint32_t Value::depth() const { return content_ ? content_->depth : 0; }
const Value &Value::self() const { return static_cast<const Sequence &>(*content_).items[0]; }
std::string_view Value::exactDigits() const { return content_ ? text() : std::string_view(); }

bool Value::isTrue() const {
  if (is(Kind::Undefined) || is(Kind::None))
    return false;
  if (isNumber())
    return number() != 0;
  if (is(Kind::String))
    return !text().empty();
  if (isListOrTuple())
    return !items().empty();
  return !is(Kind::Dict) || !entries().empty();
}

int64_t Value::integer() const {
  if (!isWhole())
    refuseAs("an integer");
  return integer_;
}

double Value::number() const {
  if (!isNumber())
    refuseAs("a number");
  return is(Kind::Float) ? float_ : static_cast<double>(integer_);
}

const std::string &Value::string() const {
  if (!is(Kind::String))
    refuseAs("a string");
  return text();
}

const Items &Value::items() const {
  if (!isListOrTuple() && !is(Kind::Generator))
    refuseAs("a list");
  return static_cast<const Sequence &>(*content_).items;
}

const Entries &Value::entries() const {
  if (!is(Kind::Dict))
    refuseAs("a dict");
  return static_cast<const Dict &>(*content_).entries;
}

Object &Value::object() const {
  if (!is(Kind::Object))
    refuseAs("a namespace");
  return *object_;
}

const Value *Value::find(const Value &key) const {
  const Entries &all = entries();
  const size_t place = static_cast<const Dict &>(*content_).placeOf(key);
  return place < all.size() ? &all[place].value : nullptr;
}

const Value *Value::findName(std::string_view key) const {
  const Entries &all = entries();
  const size_t place = static_cast<const Dict &>(*content_).placeOfName(key);
  return place < all.size() ? &all[place].value : nullptr;
}

const char *Value::typeName() const {
  static constexpr std::array kNames = {"Undefined", "NoneType", "bool",    "int",
                                        "float",     "str",      "list",    "tuple",
                                        "generator", "dict",     "function"};
  return is(Kind::Object) ? object_->typeName() : kNames[static_cast<size_t>(kind_)];
}

const Value &Value::defined() const {
  if (is(Kind::Undefined))
    refuse("{}", text());
  return *this;
}

const Value &Value::asKey() const {
  if (is(Kind::List) || is(Kind::Dict))
    refuse("a {} cannot be a key", typeName());
  return *this;
}

void Value::refuseAs(const char *expected) const {
  refuse("expected {}, but found a value of type '{}'", expected, defined().typeName());
}

bool operator==(const Value &left, const Value &right) {
  Budget::spend(1);
  if (left.isWhole() && right.isWhole())
    return left.integer() == right.integer();
  if (left.isNumber() && right.isNumber())
    return left.number() == right.number();
  if (left.kind() != right.kind())
    return false;
  switch (left.kind()) {
  case Kind::String:
    Budget::spendOnBytes(std::min(left.string().size(), right.string().size()));
    return left.string() == right.string();
  case Kind::List:
  case Kind::Tuple:
    return left.items() == right.items();
  case Kind::Generator:
    return &left.items() == &right.items();
  case Kind::Dict:
    return left.entries().size() == right.entries().size() &&
           std::ranges::all_of(left.entries(), [&](const Entry &entry) {
             const Value *other = right.find(entry.key);
             return other && *other == entry.value;
           });
  case Kind::Function:
    return &left.builtin() == &right.builtin() && left.self() == right.self();
  case Kind::Object:
    return &left.object() == &right.object();
  default:
    return true;
  }
}

Value Object::attribute(std::string_view name) { return missingAttribute(typeName(), name); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): overriders keep the arguments.
Value Object::call(Arguments) { refuse("a {} cannot be called", typeName()); }

Value missingAttribute(const char *typeName, std::string_view name) {
  return Value::undefined(fmt::format("'{} object' has no attribute '{}'", typeName, name));
}

} // namespace ingot::jinja
