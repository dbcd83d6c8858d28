#pragma once

#include "runtime/support/json.h"

#include <filesystem>

namespace ingot {

/// Refuses, by the name of its method, a checkpoint that `config` (the content of config.json) or
/// a side file in the folder declares to be quantized.
void refuseQuantizedCheckpoint(const std::filesystem::path &folder, const Json &config);

} // namespace ingot
