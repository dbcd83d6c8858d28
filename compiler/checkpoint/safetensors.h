#pragma once

#include "compiler/checkpoint/checkpoint.h"

namespace ingot {

/// The tensors of one safetensors file, pointing into `content`. Reads only the header, and refuses
/// it unless the tensors cover the data exactly once. `file` is for messages.
std::map<std::string, Tensor> readSafetensors(Bytes content, const std::string &file);

} // namespace ingot
