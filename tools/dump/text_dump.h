#pragma once

#include "runtime/plan/plan.h"

#include <string>

namespace ingot {

/// Describes a plan for people: a summary, then each program's kernels, weights and memory. Runs
/// none of its code.
std::string dumpText(const Plan &plan);

} // namespace ingot
