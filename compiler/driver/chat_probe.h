#pragma once

#include "runtime/chat/chat_format.h"
#include "runtime/plan/plan_generated.h"

namespace ingot {

/// Learns what a chat template does by rendering made-up conversations. Not thread-safe.
class ChatProbe {
public:
  static constexpr std::string_view kToolName = "probe_tool";
  static constexpr std::string_view kArgumentValue = "probe value";

  /// Refuses a template that does not parse. The tokenizer must outlive the probe.
  ChatProbe(const fb::ChatT &chat, const Tokenizer &tokenizer);

  /// Refuses a template that renders no conversation at all. Returns whether it shows the user's
  /// words in one.
  bool check();

  /// What follows the text of an assistant's message. Empty if that is not rendered.
  std::string afterAnswer() const;

  /// An assistant's message with this many calls, from where a reply would start. Nothing if the
  /// template refuses it.
  std::optional<std::string> callMessage(int calls) const;

private:
  std::string render(const std::string &laterMessages, bool withTools, bool addsPrompt) const;

  flatbuffers::DetachedBuffer buffer_;
  chat::ChatFormat format_;
  bool hasToolTemplate_;
  /// What check() found the template to need.
  bool needsSystem_ = false;
  bool needsTools_ = false;
};

} // namespace ingot
