#pragma once

#include "runtime/plan/container.h"
#include "runtime/plan/metadata.h"

namespace ingot {

/// Checks what the FlatBuffers verifier cannot: every index, enum, offset, alignment and extent.
/// Refuses the first that is wrong, by its path: "programs[0].buffers[3].offset_bytes is ...".
void validateMetadata(const fb::Plan &plan, const container::Header &header);

} // namespace ingot
