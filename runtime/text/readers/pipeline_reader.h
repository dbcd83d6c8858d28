#pragma once

#include "runtime/text/readers/setting.h"
#include "runtime/text/tokenizer_generated.h"

namespace ingot::text {

/// The components of a stage in order, with each Sequence replaced by its `listKey`.
std::vector<Setting> flatten(const Setting &stage, const std::string &listKey);

/// The options that the Metaspace pre-tokenizer and decoder share.
struct Metaspace {
  std::string marker;
  fb::text::PrependScheme prepend;
};

Metaspace readMetaspace(const Setting &component);

/// Fills in the normalizers and pre-tokenizers. `file` is tokenizer.json and `config` is
/// tokenizer_config.json.
void readTextStages(const Setting &file, const Setting &config, fb::text::TokenizerT &tokenizer);

/// Fills in the ids that go around a text. The tokens must be in place.
void readPostProcessor(const Setting &stage, fb::text::TokenizerT &tokenizer);

} // namespace ingot::text
