#include "runtime/grammar/regex.h"

#include <algorithm>
#include <map>
#include <set>

namespace ingot::grammar {
namespace {

using Kind = Regex::Kind;

/// Thompson's construction, and then the subset construction.
class RegexCompiler {
public:
  explicit RegexCompiler(Budget &budget) : budget_(budget) {}

  CharAutomaton compile(const Regex &regex) {
    // Any text may go before and after the match.
    for (const uint32_t state : {kBefore, kAfter})
      nodes_[state].chars.push_back({0, kLastChar, state});
    link(add(regex, kBefore), kAfter);

    CharAutomaton result;
    std::vector<NodeSet> sets{closure({kBefore}, true, false)};
    std::map<NodeSet, uint32_t> ids;
    while (result.states.size() < sets.size()) {
      const NodeSet set = std::move(sets[result.states.size()]);
      const bool atBegin = result.states.empty();
      CharAutomaton::State &state = result.states.emplace_back();
      state.accepts = closure(set, atBegin, true).contains(kAfter);
      forEachRange(set, [&](char32_t first, char32_t last, NodeSet targets) {
        const auto [entry, isNew] =
            ids.try_emplace(closure(std::move(targets), false, false), sets.size());
        if (isNew)
          sets.push_back(entry->first);
        state.add({first, last, entry->second});
      });
    }
    return result;
  }

private:
  using NodeSet = std::set<uint32_t>;
  static constexpr uint32_t kBefore = 0;
  static constexpr uint32_t kAfter = 1;

  struct Node {
    std::vector<CharAutomaton::Edge> chars;
    /// Taken without a character: always, or as Kind::Begin or Kind::End allows.
    std::vector<std::pair<uint32_t, Kind>> links;
  };

  uint32_t node() {
    budget_.spend(4);
    nodes_.emplace_back();
    return static_cast<uint32_t>(nodes_.size() - 1);
  }

  void link(uint32_t from, uint32_t to, Kind condition = Kind::Sequence) {
    nodes_[from].links.emplace_back(to, condition);
  }

  /// Returns a new node, and adds no edge into `from`.
  uint32_t add(const Regex &regex, uint32_t from) {
    const uint32_t to = node();
    switch (regex.kind) {
    case Kind::Chars:
      budget_.spend(regex.chars.size());
      for (const auto &[first, last] : regex.chars)
        nodes_[from].chars.push_back({first, last, to});
      break;
    case Kind::Begin:
    case Kind::End:
      link(from, to, regex.kind);
      break;
    case Kind::Sequence:
      for (const Regex &part : regex.parts)
        from = add(part, from);
      link(from, to);
      break;
    case Kind::Choice:
      for (const Regex &part : regex.parts)
        link(add(part, from), to);
      break;
    case Kind::Repetition:
      for (uint32_t i = 0; i < (regex.most == kUnbounded ? regex.least : regex.most); ++i) {
        if (i >= regex.least)
          link(from, to);
        from = add(regex.parts[0], from);
      }
      link(from, to);
      if (regex.most == kUnbounded)
        link(add(regex.parts[0], to), to);
      break;
    }
    return to;
  }

  NodeSet closure(NodeSet set, bool atBegin, bool atEnd) {
    for (std::vector<uint32_t> open(set.begin(), set.end()); !open.empty();) {
      const Node &current = nodes_[open.back()];
      open.pop_back();
      budget_.spend(1 + current.links.size());
      for (const auto &[target, condition] : current.links)
        if ((condition != Kind::Begin || atBegin) && (condition != Kind::End || atEnd) &&
            set.insert(target).second)
          open.push_back(target);
    }
    // Once there is a match, nothing else matters.
    return set.contains(kAfter) ? NodeSet{kAfter} : set;
  }

  /// Visits, in ascending order, the ranges of characters that lead from `set` to the same nodes.
  template <typename Visit>
  void forEachRange(const NodeSet &set, const Visit &visit) {
    std::vector<CharAutomaton::Edge> edges;
    std::set<char32_t> bounds;
    for (const uint32_t member : set)
      for (const CharAutomaton::Edge &edge : nodes_[member].chars) {
        edges.push_back(edge);
        bounds.insert({edge.first, edge.last + 1});
      }
    budget_.spend(edges.size() + edges.size() * bounds.size() / 16);
    for (auto bound = bounds.begin(); bound != bounds.end(); ++bound) {
      NodeSet targets;
      for (const CharAutomaton::Edge &edge : edges)
        if (edge.first <= *bound && *bound <= edge.last)
          targets.insert(edge.target);
      if (!targets.empty())
        visit(*bound, *std::next(bound) - 1, std::move(targets));
    }
  }

  Budget &budget_;
  std::vector<Node> nodes_ = std::vector<Node>(2);
};

} // namespace

CharAutomaton compileRegex(const Regex &regex, Budget &budget) {
  return RegexCompiler(budget).compile(regex);
}

} // namespace ingot::grammar
