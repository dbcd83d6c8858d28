#pragma once

#include "compiler/families/description.h"

#include <filesystem>

namespace ingot::family {

/// The description in `familyFile`, or else the built-in one for the config's model_type.
/// Refuses a config whose model_type or architectures it does not describe.
Description chooseFamily(const Json &config, const std::string &configFile,
                         const std::optional<std::filesystem::path> &familyFile);

} // namespace ingot::family
