#include "runtime/jinja/access.h"
#include "runtime/jinja/builtins.h"
#include "runtime/jinja/objects.h"
#include "runtime/jinja/printing.h"
#include "runtime/jinja/template.h"

#include <ctime>

namespace ingot::jinja {
namespace {

Value makeDict(const Call &call) {
  const auto &[positional, named] = call.arguments;
  if (positional.size() > 1)
    refuse("a dict is made from one argument at most, not {}", positional.size());
  Entries entries;
  if (!positional.empty() && call[0].is(Kind::Dict)) {
    entries = call[0].entries();
  } else if (!positional.empty()) {
    const Value pairs = toSequence(call[0]);
    for (const Value &pair : pairs.items()) {
      if (pair.items().size() != 2)
        refuse("a dict is made from pairs, not from groups of {}", pair.items().size());
      entries.push_back({pair.items()[0], pair.items()[1]});
    }
  }
  entries.insert(entries.end(), named.begin(), named.end());
  return entries;
}

Value makeNamespace(const Call &call) {
  auto *result = makeObject<Namespace>();
  const Value initial = makeDict(call);
  for (const Entry &entry : initial.entries())
    result->set(entry.key, entry.value);
  return result;
}

Value makeRange(const Call &call) {
  // The limit of Jinja's sandbox.
  constexpr size_t kLongest = 100'000;
  const int64_t stop = call[call.has(1) ? 1 : 0].integer();
  const int64_t step = call.get(2, 1).integer();
  if (step == 0)
    refuse("a range's step cannot be zero");
  Items numbers;
  for (int64_t i = call.has(1) ? call[0].integer() : 0; step > 0 ? i < stop : i > stop;) {
    if (numbers.size() == kLongest)
      refuse("a range may hold {} numbers at most", kLongest);
    numbers.emplace_back(i);
    if (__builtin_add_overflow(i, step, &i))
      break;
  }
  return numbers;
}

Value formatNow(const Call &call) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::string text(256 + 16 * std::min<size_t>(call[0].string().size(), 1024), '\0');
  Budget::spendOnBytes(text.size());
  text.resize(std::strftime(text.data(), text.size(), call[0].string().c_str(), &local));
  return text;
}

constexpr Builtin kGlobals[] = {
    {"dict", "*", makeDict},
    {"namespace", "*", makeNamespace},
    {"raise_exception", "message", [](const Call &c) -> Value { throw Raised(toText(c[0])); }},
    {"range", "start stop? step?", makeRange},
    {"strftime_now", "format", formatNow},
};

} // namespace

const Builtin *findGlobal(std::string_view name) { return findIn(kGlobals, name); }

} // namespace ingot::jinja
