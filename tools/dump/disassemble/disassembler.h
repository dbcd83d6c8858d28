#pragma once

#include "runtime/plan/plan.h"

#include <string>

namespace ingot {

/// One function of a CPU's or an AMD GPU's program, with an instruction on each line. Refuses code
/// that is not a shared object with that symbol. Runs none of it.
std::string disassemble(const Plan &plan, const fb::Program &program, std::string_view symbol);

} // namespace ingot
