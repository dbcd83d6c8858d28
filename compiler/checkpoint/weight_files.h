#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

namespace ingot {

/// Where a model folder keeps its tensors.
struct WeightFiles {
  std::set<std::filesystem::path> files;
  /// The shard index, and the file that it gives each tensor. Both are empty without an index.
  std::filesystem::path index;
  std::map<std::string, std::filesystem::path> fileOfTensor;
};

/// Takes model.safetensors, else the shard index, else the only *.safetensors file.
WeightFiles findWeightFiles(const std::filesystem::path &folder);

} // namespace ingot
