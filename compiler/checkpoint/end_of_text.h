#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace ingot {

/// The sorted union of `eos_token_id` in config.json and, if present, generation_config.json.
/// An id outside the vocabulary is dropped with a warning.
std::vector<uint32_t> readEndOfTextIds(const std::filesystem::path &folder, int64_t vocabSize);

} // namespace ingot
