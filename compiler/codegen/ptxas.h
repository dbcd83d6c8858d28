#pragma once

#include <optional>
#include <string>

namespace ingot {

struct Cubin {
  std::string image;
  /// What ptxas says of each kernel's registers and spills.
  std::string report;
};

/// Uses $INGOT_PTXAS, or else the ptxas in $CUDA_HOME, on the path or in /usr/local/cuda. Gives
/// nothing where there is none, INGOT_PTXAS is `none`, or it is too old for the architecture.
std::optional<Cubin> assemblePtx(std::string_view ptx, const std::string &architecture);

} // namespace ingot
