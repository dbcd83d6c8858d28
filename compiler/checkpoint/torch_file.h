#pragma once

#include "compiler/checkpoint/checkpoint.h"

namespace ingot {

/// Whether `content` starts like a zip archive or a pickle.
bool startsLikeTorchFile(Bytes content);

/// The tensors of a file from torch.save, zip or legacy. They point into `content`, but for those
/// not stored in row-major order, which are gathered into `copies`. `file` is for messages.
std::map<std::string, Tensor> readTorchFile(Bytes content, const std::string &file,
                                            std::vector<std::vector<uint8_t>> &copies);

} // namespace ingot
