#include "runtime/grammar/compiled_grammar.h"
#include "runtime/grammar/recognizer.h"
#include "runtime/text/tokenizer.h"

#include <algorithm>

namespace ingot::grammar {
namespace {

/// A contrived schema could make one mask take seconds, and hold up every other request. Past this
/// much of the recognizer's work, a mask leaves out the longer tokens that it has not yet judged.
constexpr uint64_t kWorkPerMask = 4'000'000;
/// These bound a matcher's memory: it starts its caches afresh when it passes either.
constexpr uint64_t kWorkRemembered = 8'000'000;
constexpr size_t kMasksRemembered = 64;

} // namespace

class Matcher::State {
public:
  explicit State(std::shared_ptr<const Grammar::Compiled> grammar)
      : grammar_(std::move(grammar)), vocabulary_(grammar_->vocabulary),
        recognizer_(grammar_->automaton), position_(recognizer_.start()),
        path_(vocabulary_.longestTokenBytes + 1) {}

  const Mask &mask() {
    const auto known = masks_.find(position_);
    return known != masks_.end() ? known->second : masks_[position_] = computeMask();
  }

  bool accept(int32_t id) {
    const std::string_view bytes = vocabulary_.tokenizer.tokenBytes(id);
    if (bytes.empty())
      return false;
    Position next = position_;
    if (vocabulary_.tokenizer.isSpecial(id))
      next = recognizer_.afterSymbol(next, kFirstSpecial + id);
    else
      for (const char byte : bytes)
        next = recognizer_.afterByte(next, byte);
    if (next == Recognizer::kDead)
      return false;
    position_ = next;
    trimCaches();
    return true;
  }

  bool mayEnd() const { return recognizer_.mayEnd(position_); }

private:
  using Position = Recognizer::Position;

  Mask computeMask() {
    constexpr size_t kLongestPlain = Vocabulary::Index::kLongestPlain;
    size_t freeCharacters = 0;
    bool isAllFree = true;
    std::vector<int32_t> specials;
    for (const Recognizer::Item &item : recognizer_.items(position_)) {
      const grammar::State &state = grammar_->automaton.states[item.state];
      if (state.freeTextLimit == 0)
        isAllFree = false;
      else
        freeCharacters = std::max<size_t>(freeCharacters, state.freeTextLimit - item.count);
      for (const Edge &edge : state.edges)
        if (edge.kind == Edge::Kind::Symbols && edge.first >= kFirstSpecial)
          specials.push_back(static_cast<int32_t>(edge.first - kFirstSpecial));
    }

    Mask mask = vocabulary_.plainUpTo[std::min(freeCharacters, kLongestPlain)];
    for (const int32_t id : specials)
      allow(mask, id);
    const uint64_t workLimit = recognizer_.work() + kWorkPerMask;
    walk(vocabulary_.others, workLimit, mask);
    if (!isAllFree && freeCharacters < kLongestPlain)
      walk(vocabulary_.plain, workLimit, mask);
    return mask;
  }

  void walk(const TokenTrie &trie, uint64_t workLimit, Mask &mask) {
    path_[0] = position_;
    for (size_t next = 0; next < trie.nodes.size();) {
      const TokenTrie::Node &node = trie.nodes[next];
      const Position from = path_[node.depth - 1];
      const bool isAffordable =
          recognizer_.knows(from, node.byte) || node.depth == 1 || recognizer_.work() < workLimit;
      const Position to = isAffordable ? recognizer_.afterByte(from, node.byte) : Recognizer::kDead;
      if (to == Recognizer::kDead) {
        next = node.skip;
        continue;
      }
      for (uint32_t i = node.firstId; i < node.endId; ++i)
        allow(mask, trie.ids[i]);
      path_[node.depth] = to;
      ++next;
    }
  }

  void trimCaches() {
    if (recognizer_.work() - workAtTrim_ > kWorkRemembered) {
      position_ = recognizer_.keepOnly(position_);
      workAtTrim_ = recognizer_.work();
      masks_.clear();
    } else if (masks_.size() > kMasksRemembered) {
      masks_.clear();
    }
  }

  std::shared_ptr<const Grammar::Compiled> grammar_;
  const Vocabulary::Index &vocabulary_;
  Recognizer recognizer_;
  Position position_;
  /// During a walk, the position after each byte of the token so far.
  std::vector<Position> path_;
  std::map<Position, Mask> masks_;
  uint64_t workAtTrim_ = 0;
};

Matcher::Matcher(const Grammar &grammar) : state_(std::make_unique<State>(grammar.compiled_)) {}
Matcher::Matcher(Matcher &&) noexcept = default;
Matcher &Matcher::operator=(Matcher &&) noexcept = default;
Matcher::~Matcher() = default;

bool Matcher::fillMask(std::span<uint32_t> mask) {
  const Mask &allowed = state_->mask();
  std::ranges::fill(mask, 0);
  std::copy_n(allowed.begin(), std::min(allowed.size(), mask.size()), mask.begin());
  return std::ranges::any_of(mask, [](uint32_t word) { return word != 0; });
}

bool Matcher::accept(int32_t id) { return state_->accept(id); }

bool Matcher::mayEnd() const { return state_->mayEnd(); }

} // namespace ingot::grammar
