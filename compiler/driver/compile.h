#pragma once

#include "compiler/driver/options.h"

namespace ingot {

/// Writes the plan, whole or not at all.
void compilePlan(CompileOptions options, const std::filesystem::path &output);

/// The model's IR at one stage. It reads no weight values and no tokenizer.
/// `output` is where the caller will put it, if in a file.
std::string printStage(CompileOptions options, Stage stage,
                       const std::filesystem::path &output = {});

} // namespace ingot
