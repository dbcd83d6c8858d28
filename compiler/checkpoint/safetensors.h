#pragma once

#include "compiler/checkpoint/checkpoint.h"

namespace ingot {

/// Whether `content` starts with a possible length and a JSON object.
bool startsLikeSafetensors(Bytes content);

/// The tensors of one safetensors file, pointing into `content`. Reads only the header, and refuses
/// it unless the tensors cover the data exactly once. `file` is for messages.
std::map<std::string, Tensor> readSafetensors(Bytes content, const std::string &file);

} // namespace ingot
