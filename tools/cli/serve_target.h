#pragma once

#include <optional>
#include <string>

namespace ingot::cli {

/// The --target for the best GPU here that `device` allows and the compiler supports, or else
/// "host". Logs which, and why.
std::string findTarget(const std::optional<std::string> &device);

} // namespace ingot::cli
