#pragma once

#include "runtime/plan/metadata.h"

#include <functional>

namespace ingot {

/// Writes the values that the program's Fill lists describe into `weights`, which has its
/// weights_bytes. They are the same on every run and machine.
void fillSyntheticWeights(const fb::Program &program, uint8_t *weights);

/// Says where to write the `bytes` that belong at `offset` in the weights.
using WeightPlacer = std::function<uint8_t *(uint64_t offset, uint64_t bytes)>;

/// The same values, in pieces of at most `pieceBytes`, which is a positive multiple of 64. Each is
/// written before the next is placed.
void generateSyntheticWeights(const fb::Program &program, uint64_t pieceBytes,
                              const WeightPlacer &place);

} // namespace ingot
