#include "runtime/jinja/builtins.h"

#include "runtime/jinja/access.h"
#include "runtime/jinja/budget.h"
#include "runtime/support/error.h"

#include <algorithm>

namespace ingot::jinja {
namespace {

void bindArguments(const Builtin &builtin, Call &call) {
  auto &[positional, named] = call.arguments;
  size_t index = 0;
  for (std::string_view rest = builtin.parameters; !rest.empty(); ++index) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    const std::string_view name = word.substr(0, word.find('?'));
    const auto byName =
        std::ranges::find_if(named, [&](const Entry &entry) { return entry.key.string() == name; });
    if (index >= positional.size()) {
      if (byName == named.end()) {
        if (name == word)
          refuse("{} needs the argument '{}'", builtin.name, name);
        positional.emplace_back();
        continue;
      }
      positional.push_back(byName->value);
      named.erase(byName);
    }
    call.given |= 1U << index;
  }
  if (positional.size() > index)
    refuse("{} takes {} arguments at most, but has {}", builtin.name, index, positional.size());
  if (!named.empty())
    refuse("{} has an unexpected argument '{}'", builtin.name, named[0].key.string());
}

Value valuesOf(const Call &call) {
  Items values;
  for (const Entry &entry : call.self.entries())
    values.push_back(entry.value);
  return values;
}

Value getOrDefault(const Call &call) {
  const Value *found = call.self.find(call[0]);
  return found ? *found : call[1];
}

Value indexOf(const Call &call) {
  const Items &items = call.self.items();
  const auto found = std::ranges::find(items, call[0]);
  if (found == items.end())
    refuse("index found no such item in the {}", call.self.typeName());
  return found - items.begin();
}

constexpr Builtin kDictMethods[] = {
    {"copy", "", [](const Call &c) { return c.self; }},
    {"get", "key default?", getOrDefault},
    {"items", "", [](const Call &c) -> Value { return pairsOf(c.self.entries()); }},
    {"keys", "", [](const Call &c) { return toSequence(c.self); }},
    {"values", "", valuesOf},
};

constexpr Builtin kListMethods[] = {
    {"copy", "", [](const Call &c) { return c.self; }},
    {"count", "value",
     [](const Call &c) -> Value { return std::ranges::count(c.self.items(), c[0]); }},
    {"index", "value", indexOf},
};

} // namespace

Value invoke(const Builtin &builtin, const Value &self, Arguments arguments) {
  // Filters can apply filters.
  const Budget::Level level;
  Call call{self, std::move(arguments)};
  if (builtin.parameters != "*")
    bindArguments(builtin, call);
  return builtin.run(call);
}

const Builtin *findIn(std::span<const Builtin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Builtin::name);
  return found == table.end() ? nullptr : &*found;
}

const Builtin *findFilter(std::string_view name) {
  const Builtin *scalar = findIn(scalarFilters(), name);
  return scalar ? scalar : findIn(sequenceFilters(), name);
}

const Builtin *findMethod(Kind owner, std::string_view name) {
  if (owner == Kind::String)
    return findIn(stringMethods(), name);
  if (owner == Kind::Dict)
    return findIn(kDictMethods, name);
  return owner == Kind::List || owner == Kind::Tuple ? findIn(kListMethods, name) : nullptr;
}

const Builtin &filterNamed(std::string_view name) {
  if (const Builtin *filter = findFilter(name))
    return *filter;
  refuse("there is no filter named '{}'", name);
}

const Builtin &testNamed(std::string_view name) {
  if (const Builtin *test = findTest(name))
    return *test;
  refuse("there is no test named '{}'", name);
}

Value callMethod(const Value &owner, std::string_view name, Items arguments) {
  return invoke(*findMethod(owner.kind(), name), owner, {std::move(arguments), {}});
}

} // namespace ingot::jinja
