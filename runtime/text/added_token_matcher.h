#pragma once

#include "runtime/text/token_table.h"

#include <bitset>
#include <optional>
#include <vector>

namespace ingot::text {

/// Finds added tokens in text: the leftmost first, and of those the longest. Thread-safe.
class AddedTokenMatcher {
public:
  /// An added token, or the text between two.
  struct Span {
    std::string_view text;
    std::optional<int32_t> id;
  };

  /// Refuses damaged entries.
  AddedTokenMatcher(std::span<const fb::text::AddedToken> added, const TokenTable &table);

  /// `text` must be valid UTF-8. No span is empty.
  std::vector<Span> split(std::string_view text) const;

private:
  const fb::text::AddedToken *longestPrefixOf(std::string_view text) const;

  std::span<const fb::text::AddedToken> added_;
  TokenTable table_;
  std::bitset<256> firstBytes_;
};

} // namespace ingot::text
