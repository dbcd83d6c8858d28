#pragma once

#include "runtime/plan/plan_generated.h"

namespace ingot {

/// A part of validateMetadata. It parses no template: that waits for the first use of chat.
void validateChatAndSampling(const fb::Plan &plan);

} // namespace ingot
