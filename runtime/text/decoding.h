#pragma once

#include "runtime/text/token_table.h"

namespace ingot::text {

/// What decoding does beyond joining the bytes of tokens. Thread-safe.
class Decoding {
public:
  /// `settings` is null in a buffer of version 1. Refuses damaged ones.
  Decoding(const fb::text::Decoding *settings, const TokenTable &table) : table_(table) {
    if (settings == nullptr)
      return;
    replacesEachByte_ = settings->replaces_each_byte();
    strippedSpaces_ = settings->stripped_spaces();
    opening_ = arrayOf(settings->opening_bytes());
    requireIntact(opening_.empty() || std::ssize(opening_) == table_.size(),
                  "the decoder does not match the tokens");
    for (const fb::text::Slice &slice : opening_)
      table_.requireSlice(slice);
  }

  /// What a token gives as the first of a text. The id must have a token.
  std::string_view openingBytes(int32_t id) const {
    return opening_.empty() ? table_.bytes(id) : table_.text(opening_[id]);
  }

  /// How many spaces, at most, are taken off the start of a text.
  size_t strippedSpaces() const { return strippedSpaces_; }

  /// Appends the U+FFFD that stand for a broken character of this many bytes.
  void appendBroken(std::string &text, size_t bytes) const {
    for (size_t count = replacesEachByte_ ? bytes : 1; count > 0; --count)
      text += "\xef\xbf\xbd";
  }

private:
  TokenTable table_;
  std::span<const fb::text::Slice> opening_;
  size_t strippedSpaces_ = 0;
  bool replacesEachByte_ = false;
};

} // namespace ingot::text
