#pragma once

#include "runtime/plan/metadata.h"

namespace ingot {

/// Writes the values that the program's Fill lists describe into `weights`, which has its
/// weights_bytes. They are the same on every run and machine.
void fillSyntheticWeights(const fb::Program &program, uint8_t *weights);

} // namespace ingot
