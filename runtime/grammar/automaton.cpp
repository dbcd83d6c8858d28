#include "runtime/grammar/automaton.h"

namespace ingot::grammar {
namespace {

constexpr uint64_t kStepsPerState = 4;
constexpr uint32_t kLongestIndent = 40;

} // namespace

StateId Builder::state() {
  budget_.spend(kStepsPerState);
  automaton_.states.emplace_back();
  return static_cast<StateId>(automaton_.states.size() - 1);
}

void Builder::add(StateId from, Edge edge) {
  budget_.spend(1);
  automaton_.states[from].edges.push_back(edge);
}

void Builder::symbols(StateId from, Symbol first, Symbol last, StateId to) {
  add(from, {Edge::Kind::Symbols, first, last, to});
}

void Builder::empty(StateId from, StateId to) { add(from, {Edge::Kind::Empty, 0, 0, to}); }

void Builder::call(StateId from, StateId rule, StateId to) {
  add(from, {Edge::Kind::Call, rule, 0, to});
}

StateId Builder::text(StateId from, std::string_view bytes) {
  for (const unsigned char byte : bytes) {
    const StateId next = state();
    symbol(std::exchange(from, next), byte, next);
  }
  return from;
}

StateId Builder::whitespaceRule() {
  const StateId rule = state();
  symbol(rule, ' ', Automaton::kEnd);
  const StateId newLine = text(rule, "\n");
  const StateId indent = text(newLine, "\n");
  empty(newLine, indent);
  (*this)[indent].counts = true;
  (*this)[indent].limit = kLongestIndent;
  symbol(indent, ' ', indent);
  symbol(indent, '\t', indent);
  empty(indent, Automaton::kEnd);
  return rule;
}

StateId Builder::whitespace(StateId from) {
  if (whitespaceRule_ == Automaton::kEnd)
    whitespaceRule_ = whitespaceRule();
  const StateId to = state();
  empty(from, to);
  call(from, whitespaceRule_, to);
  return to;
}

std::vector<bool> Builder::prune() {
  std::vector<State> &states = automaton_.states;
  std::vector<bool> live(states.size());
  const auto isLive = [&](const Edge &edge) {
    return live[edge.target] && (edge.kind != Edge::Kind::Call || live[edge.first]);
  };

  // By state, the edges that wait for it to become live, with their sources.
  std::vector<std::vector<std::pair<StateId, const Edge *>>> waiting(states.size());
  for (StateId source = 0; source < states.size(); ++source)
    for (const Edge &edge : states[source].edges) {
      waiting[edge.target].emplace_back(source, &edge);
      if (edge.kind == Edge::Kind::Call)
        waiting[edge.first].emplace_back(source, &edge);
    }
  live[Automaton::kEnd] = true;
  for (std::vector<StateId> found{Automaton::kEnd}; !found.empty();) {
    const StateId reached = found.back();
    found.pop_back();
    for (const auto &[source, edge] : waiting[reached])
      if (!live[source] && isLive(*edge)) {
        live[source] = true;
        found.push_back(source);
      }
  }

  for (State &state : states)
    std::erase_if(state.edges, [&](const Edge &edge) { return !isLive(edge); });
  return live;
}

} // namespace ingot::grammar
