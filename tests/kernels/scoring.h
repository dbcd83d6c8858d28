#pragma once

#include "compiler/driver/options.h"
#include "runtime/device/executor.h"
#include "runtime/plan/plan.h"
#include "tests/kernels/random_model.h"

#include <gtest/gtest.h>

#include <random>

namespace ingot::test {

Plan compileModel(const RandomModel &model, const CompileOptions &options);

/// The logits of every token, from steps of `chunk` tokens on pages in their natural order.
Logits scoreAlone(Executor &executor, const std::vector<int32_t> &tokens, size_t chunk);

/// As scoreAlone, with steps of these sizes in turn; the last size repeats.
Logits scoreInSteps(Executor &executor, const std::vector<int32_t> &tokens,
                    const std::vector<size_t> &sizes);

/// Runs the sequences together, in random steps and on shuffled pages.
std::vector<Logits> scoreMixed(Executor &executor,
                               const std::vector<std::vector<int32_t>> &sequences,
                               std::mt19937 &random);

testing::AssertionResult sameBits(const Logits &got, const Logits &want);

/// The largest relative L2 error of any row.
double worstError(const Logits &got, const Logits &want);

} // namespace ingot::test
