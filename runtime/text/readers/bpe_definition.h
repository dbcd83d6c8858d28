#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace ingot::text {

struct SpellingHash : std::hash<std::string_view> {
  using is_transparent = void;
};

/// Ids by spelling. Every spelling is valid UTF-8, and has an id of its own.
using Vocabulary = std::unordered_map<std::string, int32_t, SpellingHash, std::equal_to<>>;

struct MergeRule {
  int32_t left;
  int32_t right;
  int32_t result;
};

/// A byte-pair encoding, whichever file it came from.
struct BpeDefinition {
  std::optional<int32_t> find(std::string_view spelling) const {
    const auto found = vocabulary.find(spelling);
    return found == vocabulary.end() ? std::nullopt : std::optional(found->second);
  }

  Vocabulary vocabulary;
  /// The first applies first.
  std::vector<MergeRule> merges;
  std::optional<int32_t> unknownId;
  bool fuseUnknown = false;
  bool byteFallback = false;
  bool ignoreMerges = false;
};

} // namespace ingot::text
