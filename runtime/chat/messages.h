#pragma once

#include "runtime/chat/field.h"

namespace ingot::chat {

/// What one template needs of its messages.
struct MessageRules {
  /// See ToolConvention.id_length.
  uint32_t callIdLength = 0;
  /// If not, such messages get the role "system".
  bool knowsDeveloperRole = false;
  /// Added to the last message's content.
  std::string_view finalSuffix;
};

/// Checks a request's messages, and gives them the shape that templates expect.
jinja::Items readMessages(const Field &messages, const MessageRules &rules);

} // namespace ingot::chat
