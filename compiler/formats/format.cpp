#include "compiler/formats/format.h"

#include "compiler/checkpoint/quantization.h"

namespace ingot {

std::unique_ptr<Format> detectFormat(const std::filesystem::path &folder, const Json &config,
                                     const Checkpoint *) {
  refuseQuantizedCheckpoint(folder, config);
  return nullptr;
}

} // namespace ingot
