#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ingot::chat {

/// `length` letters and digits that follow from the seed. For a length of 0, an id like OpenAI's.
std::string makeCallId(uint64_t seed, uint32_t length);

/// `id` if a template that demands `length` takes it, else a stand-in that depends on it alone.
std::string fitCallId(std::string_view id, uint32_t length);

} // namespace ingot::chat
