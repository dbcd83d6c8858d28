#pragma once

#include "runtime/plan/plan.h"
#include "tools/dump/table.h"

/// The tables of the dump. None of them reads a weight or runs the plan's code.
namespace ingot::dump {

Table summaryTable(const Plan &plan);

/// What the program needs to run, its code, and its memory.
Table targetTable(const Plan &plan, const fb::Program &program);

/// What each kernel fuses and costs, then how it is launched.
std::vector<Table> kernelTables(const Plan &plan, const fb::Program &program);

/// With repetitions folded.
std::vector<Table> dispatchTables(const fb::Program &program);

/// The arena, the step buffer and the caches.
std::vector<Table> bufferTables(const fb::Program &program);

/// By encoding, then by name with the layers folded.
std::vector<Table> weightTables(const fb::Program &program);

/// All four of those.
std::vector<Table> detailTables(const Plan &plan, const fb::Program &program);

/// The tokenizer, the chat settings, and each of the two templates.
std::vector<Table> tokenizerTables(const Plan &plan);

/// "Kernels for rtx3090".
std::string titleFor(std::string_view subject, const fb::Program &program);

} // namespace ingot::dump
