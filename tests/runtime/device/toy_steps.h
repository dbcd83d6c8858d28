#pragma once

#include "runtime/device/executor.h"

/// What any executor of the toy model must give.
namespace ingot::test {

std::vector<float> expectedLogits(std::span<const int32_t> tokens, int32_t position, int bias = 0);

/// Within a RapidCheck property: a number from `least` to `most`.
int32_t pick(int32_t least, int32_t most);

/// Within a RapidCheck property: runs steps that mix `sequences` at random, on shuffled pages, and
/// checks their logits.
void checkRandomSteps(Executor &executor, int32_t sequences, int rounds);

} // namespace ingot::test
