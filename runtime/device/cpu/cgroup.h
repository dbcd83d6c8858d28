#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ingot {

/// The folders of this process's cgroups (v1 or v2) for `controller`, and of all those above them.
/// Reads proc/ under `root`.
std::vector<std::filesystem::path> cgroupFolders(const std::string &controller,
                                                 const std::filesystem::path &root);

} // namespace ingot
