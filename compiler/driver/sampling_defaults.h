#pragma once

#include "runtime/plan/plan_generated.h"

#include <filesystem>

namespace ingot {

/// From the model's generation_config.json. Null if it sets none of them.
std::unique_ptr<fb::SamplingDefaultsT> readSamplingDefaults(const std::filesystem::path &folder);

} // namespace ingot
