#pragma once

#include "compiler/families/model_config.h"

namespace ingot::family {

/// The frequencies for an even `headSize`, from RoPE parameters in transformers' v4 or v5 spelling.
/// `context` is the model's own.
spec::Rope describeRope(const Rope &rope, const Scope &scope, ModelConfig &config, int64_t headSize,
                        int64_t context);

} // namespace ingot::family
