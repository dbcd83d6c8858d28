#include "runtime/jinja/access.h"

#include "runtime/jinja/budget.h"
#include "runtime/jinja/builtins.h"
#include "runtime/jinja/printing.h"
#include "runtime/jinja/strings.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <optional>

namespace ingot::jinja {
namespace {

bool changesOwner(const Value &owner, std::string_view name) {
  static constexpr std::string_view kOfDict[] = {"clear", "pop", "popitem", "setdefault", "update"};
  static constexpr std::string_view kOfList[] = {"append", "clear",  "extend",  "insert",
                                                 "pop",    "remove", "reverse", "sort"};
  if (owner.is(Kind::Dict))
    return std::ranges::count(kOfDict, name) != 0;
  return owner.is(Kind::List) && std::ranges::count(kOfList, name) != 0;
}

std::optional<Value> findAttribute(const Value &owner, std::string_view name) {
  if (owner.defined().is(Kind::Object))
    return owner.object().attribute(name);
  if (const Builtin *method = findMethod(owner.kind(), name))
    return Value::function(*method, owner);
  if (changesOwner(owner, name))
    return Value::undefined(
        fmt::format("a template may not change a {} with '{}'", owner.typeName(), name));
  return std::nullopt;
}

std::string_view cut(std::string_view text, size_t first, size_t count) {
  text.remove_prefix(offsetOfCharacter(text, first));
  return text.substr(0, offsetOfCharacter(text, count));
}

int64_t clampBound(const Value &bound, int64_t fallback, int64_t size, bool backward) {
  if (bound.is(Kind::None))
    return fallback;
  const int64_t index = bound.integer() + (bound.integer() < 0 ? size : 0);
  return backward ? std::clamp<int64_t>(index, -1, size - 1) : std::clamp<int64_t>(index, 0, size);
}

} // namespace

Value getOnlyAttribute(const Value &owner, std::string_view name) {
  std::optional<Value> found = findAttribute(owner, name);
  return found ? std::move(*found) : missingAttribute(owner.typeName(), name);
}

Value getAttribute(const Value &owner, std::string_view name) {
  if (std::optional<Value> found = findAttribute(owner, name))
    return std::move(*found);
  const Value *item = owner.is(Kind::Dict) ? owner.findName(name) : nullptr;
  return item ? *item : missingAttribute(owner.typeName(), name);
}

Value getItem(const Value &owner, const Value &key) {
  if (owner.defined().is(Kind::Dict)) {
    if (const Value *item = owner.find(key))
      return *item;
  } else if (key.isWhole() && (owner.isListOrTuple() || owner.is(Kind::String))) {
    const auto size = static_cast<int64_t>(lengthOf(owner));
    const int64_t index = key.integer() + (key.integer() < 0 ? size : 0);
    if (index >= 0 && index < size)
      return owner.is(Kind::String) ? cut(owner.string(), index, 1) : owner.items()[index];
  }
  if (key.is(Kind::String))
    return getOnlyAttribute(owner, key.string());
  return Value::undefined(fmt::format("{} object has no element {}", owner.typeName(),
                                      key.isNumber() ? represent(key) : key.typeName()));
}

Value getSlice(const Value &owner, const Value &start, const Value &stop, const Value &step) {
  if (!owner.isListOrTuple() && !owner.is(Kind::String))
    owner.refuseAs("a string or a list to slice");
  const auto size = static_cast<int64_t>(lengthOf(owner));
  const int64_t stride = step.is(Kind::None) ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  if (stride == 0)
    refuse("a slice's step cannot be zero");
  const bool backward = stride < 0;
  const int64_t first = clampBound(start, backward ? size - 1 : 0, size, backward);
  const int64_t end = clampBound(stop, backward ? -1 : size, size, backward);
  if (owner.is(Kind::String) && stride == 1)
    return cut(owner.string(), first, std::max(end, first) - first);

  const Value all = toSequence(owner);
  Items items;
  for (int64_t i = first; backward ? i > end : i < end; i += stride)
    items.push_back(all.items()[i]);
  if (owner.isListOrTuple())
    return {std::move(items), owner.kind()};
  std::string text;
  for (const Value &character : items)
    text += character.string();
  return text;
}

Value toSequence(const Value &value) {
  if (value.isListOrTuple() || value.is(Kind::Generator))
    return value;
  Items items;
  if (value.is(Kind::Dict)) {
    for (const Entry &entry : value.entries())
      items.push_back(entry.key);
  } else if (value.is(Kind::String)) {
    for (std::string_view rest = value.string(); !rest.empty();
         rest.remove_prefix(items.back().string().size()))
      items.emplace_back(cut(rest, 0, 1));
  } else if (!value.is(Kind::Undefined)) {
    refuse("'{}' object is not iterable", value.typeName());
  }
  return items;
}

size_t lengthOf(const Value &value) {
  if (value.is(Kind::String))
    return countCharacters(value.string());
  if (value.is(Kind::Dict))
    return value.entries().size();
  if (value.is(Kind::Undefined))
    return 0;
  if (!value.isListOrTuple())
    refuse("a value of type '{}' has no length", value.typeName());
  return value.items().size();
}

Items pairsOf(const Entries &entries) {
  Items pairs;
  for (const Entry &entry : entries)
    pairs.emplace_back(Items{entry.key, entry.value}, Kind::Tuple);
  return pairs;
}

} // namespace ingot::jinja
