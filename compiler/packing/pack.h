#pragma once

#include "compiler/checkpoint/checkpoint.h"
#include "compiler/writer/plan_file_writer.h"
#include "dialects/llm/llm.h"

namespace ingot::packing {

/// Streams one weight in the CPU's layout, using every core and a few megabytes of memory.
/// Refuses a value that is not finite, or that the encoding cannot hold.
void packWeight(llm::WeightOp weight, const Checkpoint &checkpoint, const ByteSink &sink);

} // namespace ingot::packing
