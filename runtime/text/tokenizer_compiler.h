#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace ingot {

/// Turns a model folder's tokenizer.json, or else its tokenizer.model, or else its vocab.json and
/// merges.txt, with the tokens that its side files add, into the buffer that Tokenizer reads. The
/// same files give the same bytes, and whatever is returned loads.
/// Refuses a missing file, and by name any component or option that it cannot honour.
std::vector<uint8_t> compileTokenizer(const std::filesystem::path &folder);

/// The file that compileTokenizer takes the vocabulary from. Absent if the folder has none.
std::optional<std::filesystem::path> findVocabularyFile(const std::filesystem::path &folder);

} // namespace ingot
