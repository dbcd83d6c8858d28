#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ingot::chat {

/// How a model writes tool calls. plan.fbs describes each field.
struct CallSyntax {
  std::string opener{};
  std::string closer{};
  std::string argumentsKey{};
  std::string argumentsMarker{};
  std::string idMarker{};
  std::string padding{};
  bool openerOptional = false;
  bool inList = false;
  bool singleCall = false;
  uint32_t idLength = 0;
};

/// What to expect in the reply to one prompt. By default: plain text.
struct ReplyFormat {
  /// Both empty where the model does not think, or the prompt has closed the thinking.
  std::string thinkingOpener;
  std::string thinkingCloser;
  /// The prompt opened the thinking. Otherwise the reply may, before anything else but blanks.
  bool startsInThinking = false;

  /// The tools that the reply may call. With none, a call is text like any other.
  std::vector<std::string> toolNames;
  CallSyntax calls;
  /// A grammar keeps the calls well formed, so none need be held back until it is whole.
  bool callsAreForced = false;

  /// The special tokens among these markers, which decoding must not skip.
  std::vector<int32_t> markerIds;
};

} // namespace ingot::chat
