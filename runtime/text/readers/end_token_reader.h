#pragma once

#include "runtime/text/readers/source.h"

namespace ingot::text {

/// The spellings that end a text or a chat turn, beyond the tokenizer's own eos_token: the one in
/// special_tokens_map.json, eot_token, and the markers with which the chat template closes a turn.
std::vector<std::string> readOtherEndTokens(const std::filesystem::path &folder,
                                            const SideFiles &side);

} // namespace ingot::text
