#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::capi {

/// Finds where a text that comes in pieces first completes one of some strings, and the longest
/// that ends there. How the text is cut changes nothing. Given whole UTF-8 characters, it gives
/// whole characters. Not thread-safe.
class StopMatcher {
public:
  /// No string may be empty. With `keepStop`, the text that it gives includes the match.
  StopMatcher(const std::vector<std::string> &strings, bool keepStop);

  /// The text that is now known to come before any match. Nothing once there is a match.
  std::string push(std::string_view piece);

  /// What was held back as the possible start of a match.
  std::string finish();

  /// Null until there is one.
  const std::string *match() const;

private:
  /// Knuth, Morris and Pratt's automaton for one string.
  struct Search {
    explicit Search(const std::string &sought);
    size_t after(size_t length, char byte) const;

    std::string string;
    /// For each prefix of `string`, the length of the longest shorter one with which it ends.
    std::vector<uint32_t> border;
    size_t matched = 0;
  };

  std::vector<Search> searches_;
  bool keepStop_;
  std::string held_;
  const Search *found_ = nullptr;
};

} // namespace ingot::capi
