#pragma once

#include "runtime/text/setting.h"
#include "runtime/text/tokenizer_generated.h"

#include <unordered_map>

namespace ingot::text {

/// Ids by spelling. The keys point into the JSON.
using Vocabulary = std::unordered_map<std::string_view, int32_t>;

/// Refuses a `model` that is not a plain BPE.
Vocabulary readVocabulary(const Setting &model);

/// Fills in the BPE's tables. The tokens must be in place.
void readBpe(const Setting &model, const Vocabulary &vocabulary, fb::text::TokenizerT &tokenizer);

/// Appends to the tokenizer's pool.
fb::text::Slice addToPool(fb::text::TokenizerT &tokenizer, std::string_view bytes);

} // namespace ingot::text
