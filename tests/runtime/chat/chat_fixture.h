#pragma once

#include "runtime/chat/chat_format.h"
#include "runtime/plan/plan_generated.h"
#include "runtime/text/tokenizer.h"
#include "tests/support/scratch_folder.h"

namespace ingot::test {

/// A byte-level tokenizer that puts <|begin|> before any text, and whose special tokens include
/// <|end|>, <|turn|> and [TOOL_CALLS].
struct ChatTokenizer {
  ChatTokenizer();

  int32_t idOf(std::string_view token) const { return tokenizer.encode(token, false).at(0); }

  ScratchFolder folder;
  std::vector<uint8_t> buffer;
  Tokenizer tokenizer;
};

const ChatTokenizer &chatTokenizer();

/// Renders a request with `chat`, as a plan would hold it.
chat::Prompt renderWith(const fb::ChatT &chat, std::string_view request);

} // namespace ingot::test
