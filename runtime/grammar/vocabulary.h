#pragma once

#include "runtime/grammar/grammar.h"

#include <array>
#include <map>
#include <string_view>

namespace ingot::grammar {

using Mask = std::vector<uint32_t>;

inline void allow(Mask &mask, int32_t id) { mask[id / 32] |= 1U << (id % 32); }

/// Tokens by their bytes. The nodes are in preorder, so a walk is one pass over an array.
struct TokenTrie {
  struct Node {
    uint8_t byte;
    /// 1 for a token's first byte.
    uint32_t depth;
    /// The first node after this one's subtree.
    uint32_t skip;
    /// The tokens that end here are ids[firstId, endId).
    uint32_t firstId;
    uint32_t endId;
  };

  std::vector<Node> nodes;
  std::vector<int32_t> ids;
};

/// Nearly all tokens are plain text: a few whole characters that a JSON string takes as they are.
/// Within a string those are allowed all at once, and only the others need a walk.
struct Vocabulary::Index {
  static constexpr size_t kLongestPlain = 24;

  explicit Index(const Tokenizer &tokenizer);

  const Tokenizer &tokenizer;
  size_t longestTokenBytes = 0;
  TokenTrie plain;
  TokenTrie others;
  /// [n] has the plain tokens of at most n characters.
  std::array<Mask, kLongestPlain + 1> plainUpTo;
  /// By their text. They are in neither trie.
  std::map<std::string_view, int32_t> specials;
};

} // namespace ingot::grammar
