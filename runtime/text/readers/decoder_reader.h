#pragma once

#include "runtime/text/readers/setting.h"

#include <optional>

namespace ingot::text {

/// The `decoder` of tokenizer.json. Nearly all of its work is on single tokens, and is done while
/// compiling. Thread-safe.
class DecoderChain {
public:
  /// Refuses steps, and orders of steps, whose result a stream could not give token by token.
  explicit DecoderChain(const Setting &stage);

  /// What a token decodes to. `opensText` says that it is the first.
  std::string bytesOf(std::string_view spelling, bool opensText) const;

  /// Whether `opensText` can change the bytes.
  bool treatsFirstTokenApart() const;

  bool hasByteFallback() const { return bytes_ == ByteSpelling::Fallback; }
  uint32_t strippedSpaces() const { return strippedSpaces_; }

private:
  enum class ByteSpelling { None, Alphabet, Fallback };

  struct Replacement {
    std::string pattern;
    std::string content;
    bool dropsInFirstToken;
  };

  void readReplacement(const Setting &component);
  void readStrip(const Setting &component);

  std::optional<Replacement> replacement_;
  ByteSpelling bytes_ = ByteSpelling::None;
  uint32_t strippedSpaces_ = 0;
};

} // namespace ingot::text
