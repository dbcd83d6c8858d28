#pragma once

#include "runtime/text/readers/bpe_definition.h"
#include "runtime/text/tokenizer_generated.h"

namespace ingot::text {

/// Fills in the BPE's sorted tables. The tokens must be in place.
void addBpeTables(const BpeDefinition &definition, fb::text::TokenizerT &tokenizer);

/// Refuses tokens that would not fit in a FlatBuffer.
void checkPoolSize(size_t bytes);

/// Appends to the tokenizer's pool.
fb::text::Slice addToPool(fb::text::TokenizerT &tokenizer, std::string_view bytes);

} // namespace ingot::text
