#include "runtime/text/added_token_matcher.h"

#include "runtime/text/unicode.h"

#include <algorithm>

namespace ingot::text {
namespace {

using fb::text::AddedFlags;
using fb::text::AddedToken;

bool hasFlag(const AddedToken &token, AddedFlags flag) {
  return (token.flags() & flag) != AddedFlags::NONE;
}

bool touchesWord(std::string_view text, size_t begin, size_t end) {
  return (begin > 0 && isWordCharacter(lastSequence(text.substr(0, begin)).codePoint)) ||
         (end < text.size() && isWordCharacter(firstSequence(text.substr(end)).codePoint));
}

} // namespace

AddedTokenMatcher::AddedTokenMatcher(std::span<const AddedToken> added, const TokenTable &table)
    : added_(added), table_(table) {
  std::string_view previous;
  for (const AddedToken &token : added_) {
    table_.requireSlice(token.pattern());
    table_.requireToken(token.id());
    const std::string_view pattern = table_.text(token.pattern());
    requireIntact(previous < pattern, "the added tokens are out of order");
    requireIntact(isValidUtf8(pattern), "an added token is not UTF-8");
    requireIntact(token.flags() <= AddedFlags::ANY, "an added token has an unknown flag");
    firstBytes_.set(static_cast<uint8_t>(pattern[0]));
    previous = pattern;
  }
}

// The sorted patterns are a trie: those that share `depth` bytes with the text are adjacent, and
// the one that ends there comes first.
const AddedToken *AddedTokenMatcher::longestPrefixOf(std::string_view text) const {
  if (!firstBytes_[static_cast<uint8_t>(text[0])])
    return nullptr;
  const AddedToken *longest = nullptr;
  std::span<const AddedToken> candidates = added_;
  for (size_t depth = 0; depth < text.size() && !candidates.empty(); ++depth) {
    const auto byteAtDepth = [&](const AddedToken &token) {
      return static_cast<uint8_t>(table_.text(token.pattern())[depth]);
    };
    candidates =
        std::ranges::equal_range(candidates, static_cast<uint8_t>(text[depth]), {}, byteAtDepth);
    if (!candidates.empty() && candidates[0].pattern().size_bytes() == depth + 1) {
      longest = candidates.data();
      candidates = candidates.subspan(1);
    }
  }
  return longest;
}

std::vector<AddedTokenMatcher::Span> AddedTokenMatcher::split(std::string_view text) const {
  std::vector<Span> spans;
  const auto add = [&](size_t begin, size_t end, std::optional<int32_t> id) {
    if (begin < end)
      spans.push_back({text.substr(begin, end - begin), id});
  };
  size_t taken = 0;
  size_t strippedTo = 0; // Keeps a run of whitespace from being scanned once per token within it.
  for (size_t at = 0; at < text.size();) {
    const AddedToken *token = longestPrefixOf(text.substr(at));
    if (token == nullptr) {
      ++at;
      continue;
    }
    // As in `tokenizers`, the search goes on from the pattern's end, even if the match is turned
    // down or takes in the whitespace after it.
    size_t begin = at;
    at += token->pattern().size_bytes();
    size_t end = at;
    if (hasFlag(*token, AddedFlags::NeverMatches) ||
        (hasFlag(*token, AddedFlags::SingleWord) && touchesWord(text, begin, end)))
      continue;
    if (hasFlag(*token, AddedFlags::StripLeft))
      begin = whitespaceStart(text, begin, taken);
    if (hasFlag(*token, AddedFlags::StripRight))
      end = strippedTo = whitespaceEnd(text, std::max(end, strippedTo));
    add(taken, begin, std::nullopt);
    add(begin, end, token->id());
    taken = end;
  }
  add(taken, text.size(), std::nullopt);
  return spans;
}

} // namespace ingot::text
