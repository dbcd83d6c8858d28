#pragma once

#include "runtime/text/setting.h"
#include "runtime/text/tokenizer_generated.h"

namespace ingot::text {

/// Fills in the normalizers and pre-tokenizers, and checks the decoder. `file` is tokenizer.json
/// and `config` is tokenizer_config.json.
void readTextStages(const Setting &file, const Setting &config, fb::text::TokenizerT &tokenizer);

/// Fills in the ids that go around a text. The tokens must be in place.
void readPostProcessor(const Setting &stage, fb::text::TokenizerT &tokenizer);

} // namespace ingot::text
