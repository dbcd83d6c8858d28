#include "runtime/grammar/recognizer.h"

#include <algorithm>
#include <set>

namespace ingot::grammar {
namespace {

constexpr uint64_t kWorkPerItem = 16;
constexpr uint64_t kWorkPerPosition = 256;

} // namespace

Recognizer::Recognizer(const Automaton &automaton) : automaton_(automaton) {
  positionOf({});
  frameOf({});
}

Recognizer::Position Recognizer::start() { return closure({{Automaton::kRoot, 0, 0}}); }

Recognizer::Position Recognizer::afterSymbol(Position from, Symbol symbol) {
  Items next;
  for (const Item &item : items(from)) {
    const State &state = automaton_.states[item.state];
    work_ += 1 + state.edges.size() / 4;
    for (const Edge &edge : state.edges)
      if (edge.kind == Edge::Kind::Symbols && edge.first <= symbol && symbol <= edge.last)
        next.push_back({edge.target, item.frame, item.count + (state.counts ? 1 : 0)});
  }
  return next.empty() ? kDead : closure(std::move(next));
}

Recognizer::Position Recognizer::closure(Items open) {
  std::set<Item> seen;
  Items kept;
  // By rule, where its callers go on. Rules are entered last, when all their callers are known.
  std::map<StateId, Items> calls;
  while (!open.empty() || !calls.empty()) {
    if (open.empty())
      for (auto &[rule, returns] : std::exchange(calls, {}))
        open.push_back({rule, frameOf(std::move(returns)), 0});
    const Item item = open.back();
    open.pop_back();
    work_ += kWorkPerItem;
    const State &state = automaton_.states[item.state];
    if (item.count > state.limit || !seen.insert(item).second)
      continue;

    bool isKept = item.state == Automaton::kEnd && item.frame == 0;
    if (item.state == Automaton::kEnd)
      open.insert(open.end(), frames_[item.frame]->begin(), frames_[item.frame]->end());
    for (const Edge &edge : state.edges) {
      if (edge.kind == Edge::Kind::Symbols)
        isKept = true;
      else
        (edge.kind == Edge::Kind::Call ? calls[edge.first] : open)
            .push_back({edge.target, item.frame, item.count});
    }
    if (isKept)
      kept.push_back(item);
  }
  return positionOf(std::move(kept));
}

Recognizer::Position Recognizer::positionOf(Items items) {
  std::ranges::sort(items);
  const auto [entry, isNew] = positionIds_.try_emplace(std::move(items), positions_.size());
  if (isNew) {
    work_ += kWorkPerPosition;
    positions_.push_back(&entry->first);
    table_.resize(table_.size() + 256, kUnknown);
  }
  return entry->second;
}

uint32_t Recognizer::frameOf(Items returns) {
  std::ranges::sort(returns);
  const auto [entry, isNew] = frameIds_.try_emplace(std::move(returns), frames_.size());
  if (isNew)
    frames_.push_back(&entry->first);
  return entry->second;
}

bool Recognizer::mayEnd(Position position) const {
  return position != kDead && items(position).front().state == Automaton::kEnd;
}

Recognizer::Position Recognizer::keepOnly(Position position) {
  Items kept = *positions_[position];
  const std::map<Items, uint32_t> oldFrameIds = std::exchange(frameIds_, {});
  const std::vector<const Items *> oldFrames = std::exchange(frames_, {});
  positionIds_.clear();
  positions_.clear();
  table_.clear();

  // A frame refers only to older ones, so one pass down finds those in use, and one up renumbers.
  std::map<uint32_t, uint32_t> renumbered{{0, 0}};
  for (const Item &item : kept)
    renumbered.try_emplace(item.frame);
  for (auto frame = std::prev(renumbered.end()); frame->first != 0; --frame)
    for (const Item &item : *oldFrames[frame->first])
      renumbered.try_emplace(item.frame);
  const auto renumber = [&](Items items) {
    for (Item &item : items)
      item.frame = renumbered[item.frame];
    return items;
  };
  for (auto &[old, current] : renumbered)
    current = frameOf(renumber(*oldFrames[old]));
  positionOf({});
  return positionOf(renumber(std::move(kept)));
}

} // namespace ingot::grammar
