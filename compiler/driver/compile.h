#pragma once

#include "compiler/driver/options.h"

namespace ingot {

/// Writes the plan, whole or not at all.
void compilePlan(CompileOptions options, const std::filesystem::path &output);

/// The model's IR at one stage. It reads no weight values and no tokenizer.
std::string printStage(CompileOptions options, Stage stage);

} // namespace ingot
