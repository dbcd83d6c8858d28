#pragma once

#include "runtime/text/readers/bpe_definition.h"
#include "runtime/text/readers/setting.h"

namespace ingot::text {

/// Reads the `model` of tokenizer.json. Refuses one that is not a plain BPE.
BpeDefinition readBpe(const Setting &model);

/// Reads vocab.json and merges.txt.
BpeDefinition readBpe(const std::filesystem::path &vocabulary, const std::filesystem::path &merges);

} // namespace ingot::text
