#pragma once

#include <chrono>
#include <filesystem>
#include <string>

namespace ingot::hub {

struct HubSettings {
  /// With no slash at the end.
  std::string endpoint;
  std::filesystem::path cache;
  /// Empty to go without.
  std::string token;
  bool offline = false;
  /// Empty for the system's own.
  std::string caBundle;
  std::string caFolder;
  /// How long the server may send nothing.
  std::chrono::seconds metadataTimeout{};
  std::chrono::seconds downloadTimeout{};

  /// From the variables that huggingface_hub reads.
  static HubSettings fromEnvironment();
};

} // namespace ingot::hub
