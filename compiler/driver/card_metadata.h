#pragma once

#include "kernels/gpu/target.h"
#include "runtime/plan/plan_generated.h"

namespace ingot {

/// The roofs that `dump` draws for the card.
std::unique_ptr<fb::CardT> describeCard(const kernels::gpu::Card &card);

} // namespace ingot
