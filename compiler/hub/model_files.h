#pragma once

#include "compiler/hub/model_source.h"

#include <functional>

namespace ingot::hub {

enum class Need {
  /// Many models have no such file.
  Optional,
  /// The model may lack it, but it makes all the difference whether it does.
  IfItExists,
  Required,
};

/// Makes a file of the model present in its folder and returns true, or returns false. It throws
/// where the need forbids that.
using FileProvider = std::function<bool(const std::string &file, Need need)>;

/// Asks for each file that `request` needs of the hub's model `name`, and for no other. Returns
/// false if it wants weights and there are none.
bool gatherModelFiles(const std::filesystem::path &folder, const std::string &name,
                      const ModelRequest &request, const FileProvider &provide);

} // namespace ingot::hub
