#pragma once

#include "runtime/grammar/automaton.h"

#include <map>
#include <span>

namespace ingot::grammar {

/// Runs an automaton along all its paths at once, and remembers each step, so that it soon runs as
/// a table does. Paths that enter a rule together share that run, however they came, so ambiguous
/// recursion does not multiply them. Not thread-safe.
class Recognizer {
public:
  /// Stands for all the places that some text leads to.
  using Position = uint32_t;
  static constexpr Position kDead = 0;

  struct Item {
    StateId state;
    /// Where to go on when the rule ends. 0 in the root.
    uint32_t frame;
    uint32_t count;

    auto operator<=>(const Item &) const = default;
  };

  /// The automaton must outlive the recognizer.
  explicit Recognizer(const Automaton &automaton);

  Position start();

  Position afterByte(Position from, uint8_t byte) {
    if (!knows(from, byte)) {
      const Position to = afterSymbol(from, byte);
      table_[slot(from, byte)] = to;
    }
    return table_[slot(from, byte)];
  }

  Position afterSymbol(Position from, Symbol symbol);

  /// Whether afterByte is a mere look-up.
  bool knows(Position from, uint8_t byte) const { return table_[slot(from, byte)] != kUnknown; }

  /// Those that can take a symbol, and the end of the root.
  std::span<const Item> items(Position position) const { return *positions_[position]; }
  bool mayEnd(Position position) const;

  /// Grows with the time and the memory spent.
  uint64_t work() const { return work_; }

  /// Forgets every position but one, and returns its new number.
  Position keepOnly(Position position);

private:
  using Items = std::vector<Item>;
  static constexpr Position kUnknown = kUnbounded;

  static size_t slot(Position from, uint8_t byte) { return size_t{from} * 256 + byte; }
  Position closure(Items open);
  Position positionOf(Items items);
  uint32_t frameOf(Items returns);

  const Automaton &automaton_;
  std::map<Items, Position> positionIds_;
  std::vector<const Items *> positions_;
  std::vector<Position> table_;
  std::map<Items, uint32_t> frameIds_;
  std::vector<const Items *> frames_;
  uint64_t work_ = 0;
};

} // namespace ingot::grammar
