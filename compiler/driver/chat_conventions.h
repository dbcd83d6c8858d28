#pragma once

#include "compiler/driver/chat_probe.h"

namespace ingot {

/// Each gives null where the template shows none that is known.
std::unique_ptr<fb::ToolConventionT> detectToolConvention(const fb::ChatT &chat,
                                                          const ChatProbe &probe);
std::unique_ptr<fb::ThinkingT> detectThinking(const fb::ChatT &chat);

} // namespace ingot
