#pragma once

#include "runtime/chat/reply_format.h"

#include <memory>
#include <string_view>

namespace ingot::chat {

struct Piece {
  enum class Kind {
    Text,
    Reasoning,
    CallStart,     ///< `text` is the tool's name.
    CallArguments, ///< `text` is the next part of the arguments' JSON.
  };
  Kind kind;
  /// Never empty, and whole UTF-8 characters.
  std::string text;
  /// For both kinds of call piece: which of the reply's calls, from 0.
  uint32_t callIndex = 0;
  /// For CallStart.
  std::string callId;

  bool operator==(const Piece &) const = default;
};

/// Splits a reply into text, reasoning and tool calls while it is generated. Once neighbours of one
/// kind are joined, the pieces do not depend on how the reply was cut. What looks like a call but
/// is none comes out as text, markers included. So a call is held back until it is whole, or until
/// its arguments have grown long: from there they stream, and what follows a fault in them is text.
/// Blanks around the thinking and around calls are dropped. Not thread-safe.
class ReplyParser {
public:
  /// Call ids follow from `idSeed`, so give each reply a random one.
  ReplyParser(ReplyFormat format, uint64_t idSeed);
  ReplyParser(ReplyParser &&) noexcept;
  ReplyParser &operator=(ReplyParser &&) noexcept;
  ~ReplyParser();

  /// Takes the next whole characters of the reply, decoded so that the special tokens in
  /// ReplyFormat::markerIds keep their text and all others are skipped.
  std::vector<Piece> push(std::string_view text);

  /// What was held back in case a marker followed. Call it once, at the reply's end.
  std::vector<Piece> finish();

  /// The calls started so far.
  uint32_t callCount() const;

private:
  class Machine;
  std::unique_ptr<Machine> machine_;
};

} // namespace ingot::chat
