#pragma once

#include "compiler/families/rope_parameters.h"

namespace ingot::family {

/// What every type of RoPE starts from.
struct UnscaledRope {
  double base = 0;
  /// How many of a head's dimensions turn. Even.
  int64_t dimensions = 0;
  /// The context that the config states, and the one that the model was first trained for.
  double context = 0;
  double originalContext = 0;
};

spec::Rope::Variant plainRope(const UnscaledRope &rope);
spec::Rope::Variant linearRope(const UnscaledRope &rope, RopeParameters &parameters);
/// Divides long waves by the factor, keeps short ones, and blends those between.
spec::Rope::Variant llama3Rope(const UnscaledRope &rope, RopeParameters &parameters);
/// As llama3, but blends by the pair's index, and makes attention sharper.
spec::Rope::Variant yarnRope(const UnscaledRope &rope, RopeParameters &parameters);
/// Divides each frequency by its own entry in the list `factorsKey`.
spec::Rope::Variant longRope(const UnscaledRope &rope, RopeParameters &parameters,
                             const std::string &factorsKey);

/// How many times YaRN or LongRoPE stretches the original context.
double stretchOf(const UnscaledRope &rope, RopeParameters &parameters);

} // namespace ingot::family
