#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ingot::cli {

/// What to ask of the compiler.
struct Build {
  /// A folder or a hub name.
  std::string model;
  std::string revision;
  std::string target;
  /// The other build flags, each with its value after an equals sign.
  std::vector<std::string> flags;
  /// The files and folders that those flags name.
  std::vector<std::filesystem::path> inputs;
};

/// The path of the build's plan, which is compiled unless the cache has it. Processes may share a
/// cache: one compiles while the others wait.
std::filesystem::path cachedPlan(const Build &build, const std::optional<std::string> &cacheFolder);

} // namespace ingot::cli
