#pragma once

#include "runtime/chat/chat_format.h"
#include "runtime/grammar/grammar.h"

namespace ingot::chat {

/// The form of an answer that is nothing but the demanded calls, from the end of any thinking.
/// `syntax` is the same prompt's `reply.calls`.
grammar::Pattern forcedCallPattern(const ForcedCall &call, const CallSyntax &syntax);

} // namespace ingot::chat
