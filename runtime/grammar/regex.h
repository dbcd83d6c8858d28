#pragma once

#include "runtime/grammar/char_automaton.h"

namespace ingot::grammar {

/// Ranges of code points, ascending and apart.
using CharSet = std::vector<std::pair<char32_t, char32_t>>;

struct Regex {
  enum class Kind { Chars, Begin, End, Sequence, Choice, Repetition };

  Kind kind;
  CharSet chars = {};
  std::vector<Regex> parts = {};
  uint32_t least = 0;
  uint32_t most = 0;
};

/// Reads ECMA-262 syntax, as JSON Schema asks. Refuses what no finite automaton can follow, and
/// what it does not know. `subject` opens the message.
Regex parseRegex(std::string_view source, const std::string &subject);

/// The strings in which `regex` finds a match.
CharAutomaton compileRegex(const Regex &regex, Budget &budget);

} // namespace ingot::grammar
