#pragma once

#include <string>
#include <string_view>

namespace ingot {

/// Links one ELF object with LLD, in this process. An undefined symbol is an error.
/// Not thread-safe.
std::string linkSharedObject(std::string_view object);

} // namespace ingot
