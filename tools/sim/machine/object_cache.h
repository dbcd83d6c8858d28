#pragma once

#include <optional>
#include <string>

namespace ingot::sim {

// Host objects under $XDG_CACHE_HOME/ingot/sim, or ~/.cache/ingot/sim. Any number of threads and
// processes may use them at once. A cache that cannot be read or written only costs time.

/// The name of the object made from `source` with `settings`.
std::string objectName(std::string_view settings, std::string_view source);

/// Nothing if it is missing or damaged.
std::optional<std::string> readCachedObject(const std::string &name);

void writeCachedObject(const std::string &name, std::string_view object);

} // namespace ingot::sim
