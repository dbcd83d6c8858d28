#pragma once

#include "compiler/checkpoint/checkpoint.h"
#include "compiler/families/model_spec.h"

#include <filesystem>
#include <optional>

namespace ingot {

/// Applies a family's description to the folder's config.json: the one in `familyFile`, or else the
/// built-in one for its model_type. Refuses whatever it cannot honour, and warns of unknown keys.
///
/// Every tensor of `checkpoint` must be used or skipped, and have the expected shape. Without a
/// checkpoint, slices take the type that the config names. The checkpoint must outlive the
/// model's quantized matrices.
spec::Model describeModel(const std::filesystem::path &folder, const Checkpoint *checkpoint,
                          const std::optional<std::filesystem::path> &familyFile);

} // namespace ingot
