#pragma once

#include "kernels/common/emitter.h"

namespace ingot::kernels {

/// The cosine of each even lane and the sine of each odd one. It works in f64, so that the result
/// is still right to f32 precision at the angles of a million positions.
Val cosineAndSine(Emitter &e, Val angles);

} // namespace ingot::kernels
