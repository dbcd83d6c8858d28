#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace ingot {

/// What this process could still take without swapping, page cache included, within the limits of
/// its cgroup and of those above it. Absent where nothing tells. Reads proc/ and sys/ under `root`.
std::optional<uint64_t> availableHostBytes(const std::filesystem::path &root = "/");

/// The page cache that the system could give up, as `meminfo` tells.
uint64_t reclaimableHostBytes(const std::filesystem::path &meminfo);

} // namespace ingot
