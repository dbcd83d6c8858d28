#pragma once

#include "runtime/support/error.h"
#include "runtime/text/tokenizer_generated.h"

#include <span>
#include <string_view>

namespace ingot::text {

/// The newest Tokenizer.min_reader_version that this code honours.
constexpr uint32_t kReaderVersion = 2;

/// Refuses the buffer unless `holds`.
inline void requireIntact(bool holds, const char *fault) {
  if (!holds)
    refuse("the plan's tokenizer is damaged: {}. Compile the plan again.", fault);
}

/// A FlatBuffers vector of structs as an array, which is empty if the vector is absent.
template <typename T>
std::span<const T> arrayOf(const flatbuffers::Vector<const T *> *vector) {
  if (vector == nullptr)
    return {};
  return {reinterpret_cast<const T *>(vector->Data()), vector->size()};
}

/// The tokens and the byte pool of a verified buffer, to which its other tables refer. Thread-safe.
class TokenTable {
public:
  explicit TokenTable(const fb::text::Tokenizer &root)
      : pool_(reinterpret_cast<const char *>(root.pool()->data()), root.pool()->size()),
        tokens_(arrayOf(root.tokens())) {
    for (const fb::text::Token &token : tokens_) {
      requireIntact(token.kind() <= fb::text::TokenKind::MAX, "a token is of an unknown kind");
      requireSlice(token.bytes());
    }
  }

  int32_t size() const { return static_cast<int32_t>(tokens_.size()); }

  fb::text::TokenKind kind(int32_t id) const {
    return id >= 0 && id < size() ? tokens_[id].kind() : fb::text::TokenKind::Absent;
  }
  bool has(int32_t id) const { return kind(id) != fb::text::TokenKind::Absent; }
  std::string_view bytes(int32_t id) const { return has(id) ? text(tokens_[id].bytes()) : ""; }

  /// The slice must have passed requireSlice.
  std::string_view text(const fb::text::Slice &slice) const {
    return pool_.substr(slice.offset_bytes(), slice.size_bytes());
  }

  void requireSlice(const fb::text::Slice &slice) const {
    requireIntact(uint64_t{slice.offset_bytes()} + slice.size_bytes() <= pool_.size(),
                  "a string lies outside the pool");
  }
  void requireToken(int32_t id) const { requireIntact(has(id), "an id has no token"); }

private:
  std::string_view pool_;
  std::span<const fb::text::Token> tokens_;
};

} // namespace ingot::text
