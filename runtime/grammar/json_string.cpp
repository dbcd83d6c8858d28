#include "runtime/grammar/json_string.h"

#include <algorithm>
#include <array>
#include <map>

namespace ingot::grammar {
namespace {

/// How a run of code points is written as itself, in UTF-8.
struct RawRange {
  char32_t first;
  char32_t last;
  int bytes;
  uint8_t leadBits;
};

constexpr auto kRawRanges = std::to_array<RawRange>({
    {' ', '"' - 1, 1, 0},
    {'"' + 1, '\\' - 1, 1, 0},
    {'\\' + 1, 0x7f, 1, 0},
    {0x80, 0x7ff, 2, 0xc0},
    {0x800, kFirstSurrogate - 1, 3, 0xe0},
    {kLastSurrogate + 1, 0xffff, 3, 0xe0},
    {0x10000, kLastChar, 4, 0xf0},
});

constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
constexpr std::string_view kEscapeLetters = "\"\\bfnrt";
constexpr uint8_t kContinuationBits = 0x80;

/// The bits in a digit.
enum class Radix { Hex = 4, Utf8 = 6 };

/// Spells ranges of characters in bytes. The states within a character take the limit of the state
/// after it, so that a character that would make the string too long cannot even begin.
class CharSpeller {
public:
  explicit CharSpeller(Builder &builder) : builder_(builder) {}

  void spell(StateId from, char32_t first, char32_t last, StateId to) {
    const auto forPartIn = [&](char32_t low, char32_t high, const auto &visit) {
      if (std::max(first, low) <= std::min(last, high))
        visit(std::max(first, low), std::min(last, high));
    };
    for (const RawRange &raw : kRawRanges)
      forPartIn(raw.first, raw.last, [&](char32_t low, char32_t high) {
        digits(from, low, high, raw.bytes, Radix::Utf8, raw.leadBits, to);
      });
    for (size_t i = 0; i < kEscaped.size(); ++i)
      forPartIn(kEscaped[i], kEscaped[i], [&](char32_t, char32_t) {
        builder_.symbol(after(from, '\\', to), kEscapeLetters[i], to);
      });

    // Where the text has a form, printable ASCII is written only as itself.
    const bool isAny = first == 0 && last == kLastChar;
    const auto escape = [&](char32_t low, char32_t high) { unicodeEscape(from, low, high, to); };
    forPartIn(0, isAny ? 0x7f : 0x1f, escape);
    forPartIn(0x80, kFirstSurrogate - 1, escape);
    forPartIn(kLastSurrogate + 1, 0xffff, escape);
    if (isAny)
      builder_.symbol(after(from, '\\', to), '/', to);
    if (first <= 0x10000 && last == kLastChar) {
      const StateId middle = stateBefore(to);
      unicodeEscape(from, kFirstSurrogate, 0xdbff, middle);
      unicodeEscape(middle, 0xdc00, kLastSurrogate, to);
    }
  }

private:
  StateId stateBefore(StateId to) {
    const StateId state = builder_.state();
    builder_[state].limit = builder_[to].limit;
    return state;
  }

  /// The one state that `byte` leads to on the way from `from` to `to`.
  StateId after(StateId from, char byte, StateId to) {
    const auto [entry, isNew] = prefixes_.try_emplace({from, byte, to});
    if (isNew) {
      entry->second = stateBefore(to);
      builder_.symbol(from, byte, entry->second);
    }
    return entry->second;
  }

  void unicodeEscape(StateId from, char32_t first, char32_t last, StateId to) {
    digits(after(after(from, '\\', to), 'u', to), first, last, 4, Radix::Hex, 0, to);
  }

  void digit(StateId from, uint32_t first, uint32_t last, Radix radix, uint8_t lead, StateId to) {
    if (radix == Radix::Utf8)
      return builder_.symbols(from, lead + first, lead + last, to);
    if (first <= 9)
      builder_.symbols(from, '0' + first, '0' + std::min(last, 9U), to);
    if (last >= 10)
      for (const char ten : {'a', 'A'})
        builder_.symbols(from, ten + std::max(first, 10U) - 10, ten + last - 10, to);
  }

  /// The state from which any `length` digits lead to `to`.
  StateId anyDigits(int length, Radix radix, StateId to) {
    if (length == 0)
      return to;
    const auto [entry, isNew] = suffixes_.try_emplace({length, radix, to});
    if (isNew) {
      entry->second = stateBefore(to);
      digit(entry->second, 0, (1U << static_cast<int>(radix)) - 1, radix, kContinuationBits,
            anyDigits(length - 1, radix, to));
    }
    return entry->second;
  }

  /// The numbers first..last, each written with `length` digits.
  void digits(StateId from, uint32_t first, uint32_t last, int length, Radix radix, uint8_t lead,
              StateId to) {
    const int shift = static_cast<int>(radix) * (length - 1);
    const uint32_t rest = (1U << shift) - 1;
    if ((first & rest) == 0 && (last & rest) == rest) {
      digit(from, first >> shift, last >> shift, radix, lead, anyDigits(length - 1, radix, to));
    } else if (first >> shift == last >> shift) {
      const StateId next = stateBefore(to);
      digit(from, first >> shift, last >> shift, radix, lead, next);
      digits(next, first & rest, last & rest, length - 1, radix, kContinuationBits, to);
    } else {
      const uint32_t split = (first & rest) != 0 ? (first | rest) + 1 : last & ~rest;
      digits(from, first, split - 1, length, radix, lead, to);
      digits(from, split, last, length, radix, lead, to);
    }
  }

  Builder &builder_;
  std::map<std::tuple<StateId, char, StateId>, StateId> prefixes_;
  std::map<std::tuple<int, Radix, StateId>, StateId> suffixes_;
};

/// By state, whether all that remains to be met is a least length.
std::vector<bool> findFreeText(const CharAutomaton &values) {
  std::vector<bool> isFree(values.states.size());
  for (size_t id = isFree.size(); id-- > 0;) {
    const auto &[edges, accepts] = values.states[id];
    if (edges.size() != 1 || edges[0].first != 0 || edges[0].last != kLastChar)
      continue;
    const uint32_t next = edges[0].target;
    isFree[id] = next == id ? accepts : isFree[next] && (!accepts || values.states[next].accepts);
  }
  return isFree;
}

} // namespace

StateId addStringRule(Builder &builder, const CharAutomaton &values, uint32_t maxLength) {
  const std::vector<uint32_t> distance = values.distances();
  const std::vector<bool> isFree = findFreeText(values);
  const bool isBounded = maxLength != kUnbounded;

  // Only the states from which the string can still end in time.
  std::map<uint32_t, StateId> states;
  for (uint32_t id = 0; id < values.states.size(); ++id) {
    if (distance[id] == kUnbounded || distance[id] > maxLength)
      continue;
    const StateId state = states[id] = builder.state();
    builder[state].counts = isBounded;
    builder[state].limit = isBounded ? maxLength - distance[id] : kUnbounded;
    builder[state].freeTextLimit = isFree[id] ? maxLength : 0;
  }

  CharSpeller speller(builder);
  for (const auto &[id, state] : states) {
    if (values.states[id].accepts)
      builder.symbol(state, '"', Automaton::kEnd);
    for (const CharAutomaton::Edge &edge : values.states[id].edges)
      if (const auto target = states.find(edge.target); target != states.end())
        speller.spell(state, edge.first, edge.last, target->second);
  }
  const StateId rule = builder.state();
  if (states.contains(0))
    builder.symbol(rule, '"', states[0]);
  return rule;
}

} // namespace ingot::grammar
