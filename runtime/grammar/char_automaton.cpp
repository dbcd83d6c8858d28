#include "runtime/grammar/char_automaton.h"

#include "runtime/text/unicode.h"

#include <algorithm>
#include <map>

namespace ingot::grammar {

std::u32string codePoints(std::string_view text) {
  std::u32string result;
  while (!text.empty()) {
    const text::Utf8Sequence sequence = text::firstSequence(text);
    result.push_back(sequence.codePoint);
    text.remove_prefix(sequence.size);
  }
  return result;
}

void CharAutomaton::State::add(Edge edge) {
  if (!edges.empty() && edges.back().target == edge.target && edges.back().last + 1 == edge.first)
    edges.back().last = edge.last;
  else if (edge.first < kFirstSurrogate || edge.last > kLastSurrogate) // Those are no characters.
    edges.push_back(edge);
}

CharAutomaton CharAutomaton::atLeast(uint32_t length, Budget &budget) {
  budget.spend(uint64_t{4} * length);
  CharAutomaton result;
  for (uint32_t seen = 0; seen <= length; ++seen)
    result.states.push_back({{{0, kLastChar, std::min(seen + 1, length)}}, seen == length});
  return result;
}

CharAutomaton CharAutomaton::allBut(const std::set<std::string> &strings, Budget &budget) {
  if (strings.empty())
    return atLeast(0, budget);
  // A trie of the strings, and after it one state for every text that has left the trie.
  std::vector<std::map<char32_t, uint32_t>> children(1);
  std::vector<uint32_t> ends;
  for (const std::string &string : strings) {
    budget.spend(4 * string.size());
    uint32_t node = 0;
    for (const char32_t c : codePoints(string)) {
      node = children[node].try_emplace(c, children.size()).first->second;
      if (node == children.size())
        children.emplace_back();
    }
    ends.push_back(node);
  }
  const auto outside = static_cast<uint32_t>(children.size());
  children.emplace_back();

  CharAutomaton result;
  for (const auto &branches : children) {
    State &state = result.states.emplace_back(State{{}, true});
    char32_t next = 0;
    for (const auto &[c, child] : branches) {
      if (next < c)
        state.add({next, c - 1, outside});
      state.add({c, c, child});
      next = c + 1;
    }
    if (next <= kLastChar)
      state.add({next, kLastChar, outside});
  }
  for (const uint32_t end : ends)
    result.states[end].accepts = false;
  return result;
}

CharAutomaton CharAutomaton::intersect(const CharAutomaton &other, Budget &budget) const {
  using Pair = std::pair<uint32_t, uint32_t>;
  std::vector<Pair> pairs{{0, 0}};
  std::map<Pair, uint32_t> ids{{pairs[0], 0}};
  CharAutomaton result;
  while (result.states.size() < pairs.size()) {
    const State &left = states[pairs[result.states.size()].first];
    const State &right = other.states[pairs[result.states.size()].second];
    budget.spend(4 + left.edges.size() + right.edges.size());
    State &both = result.states.emplace_back(State{{}, left.accepts && right.accepts});
    for (auto a = left.edges.begin(), b = right.edges.begin();
         a != left.edges.end() && b != right.edges.end(); a->last < b->last ? ++a : ++b) {
      const char32_t first = std::max(a->first, b->first);
      const char32_t last = std::min(a->last, b->last);
      if (first > last)
        continue;
      const auto [entry, isNew] = ids.try_emplace({a->target, b->target}, pairs.size());
      if (isNew)
        pairs.push_back(entry->first);
      both.add({first, last, entry->second});
    }
  }
  return result;
}

bool CharAutomaton::accepts(std::u32string_view text) const {
  const State *state = states.data();
  for (const char32_t c : text) {
    const auto edge = std::ranges::lower_bound(state->edges, c, {}, &Edge::last);
    if (edge == state->edges.end() || edge->first > c)
      return false;
    state = &states[edge->target];
  }
  return state->accepts;
}

std::vector<uint32_t> CharAutomaton::distances() const {
  std::vector<uint32_t> distance(states.size(), kUnbounded);
  std::vector<std::vector<uint32_t>> sources(states.size());
  std::vector<uint32_t> queue;
  for (uint32_t state = 0; state < states.size(); ++state) {
    for (const Edge &edge : states[state].edges)
      sources[edge.target].push_back(state);
    if (states[state].accepts) {
      distance[state] = 0;
      queue.push_back(state);
    }
  }
  for (size_t next = 0; next < queue.size(); ++next)
    for (const uint32_t source : sources[queue[next]])
      if (distance[source] == kUnbounded) {
        distance[source] = distance[queue[next]] + 1;
        queue.push_back(source);
      }
  return distance;
}

} // namespace ingot::grammar
