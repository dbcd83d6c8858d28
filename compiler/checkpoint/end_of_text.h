#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace ingot {

/// The sorted union of `eos_token_id` in config.json, in its text_config and in
/// generation_config.json, and of `fromTokenizer`, which is Tokenizer::endOfTextIds. An id outside
/// the vocabulary is dropped with a warning.
std::vector<uint32_t> readEndOfTextIds(const std::filesystem::path &folder, int64_t vocabSize,
                                       std::span<const int32_t> fromTokenizer = {});

} // namespace ingot
