#pragma once

#include "runtime/grammar/automaton.h"

#include <set>
#include <string>

namespace ingot::grammar {

constexpr char32_t kLastChar = 0x10ffff;
constexpr char32_t kFirstSurrogate = 0xd800;
constexpr char32_t kLastSurrogate = 0xdfff;

/// `text` must be valid UTF-8.
std::u32string codePoints(std::string_view text);

/// A set of strings, as a deterministic automaton over code points. It starts at state 0.
struct CharAutomaton {
  struct Edge {
    char32_t first;
    char32_t last;
    uint32_t target;
  };

  struct State {
    /// Ascending.
    std::vector<Edge> edges;
    bool accepts = false;

    /// Appends an edge, or widens the last one.
    void add(Edge edge);
  };

  /// All strings of this many characters or more.
  static CharAutomaton atLeast(uint32_t length, Budget &budget);
  static CharAutomaton allBut(const std::set<std::string> &strings, Budget &budget);

  CharAutomaton intersect(const CharAutomaton &other, Budget &budget) const;
  bool accepts(std::u32string_view text) const;

  /// By state, the fewest characters that lead to acceptance, or kUnbounded.
  std::vector<uint32_t> distances() const;

  std::vector<State> states;
};

} // namespace ingot::grammar
