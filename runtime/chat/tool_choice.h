#pragma once

#include "runtime/chat/chat_format.h"
#include "runtime/chat/field.h"

namespace ingot::chat {

/// What `tools` and `tool_choice` allow together.
struct ToolChoice {
  enum class Mode { Auto, Required, Named };
  Mode mode = Mode::Auto;
  /// Those that the reply may call: none for "none", and one for a named function.
  std::vector<Tool> tools;
};

ToolChoice readToolChoice(const Field &request);

} // namespace ingot::chat
