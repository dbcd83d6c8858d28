#pragma once

#include "runtime/device/executor.h"

#include <gtest/gtest.h>

#include <map>

namespace ingot::test {

/// A model whose logits are a hash of all tokens so far. It reads them back through the page
/// tables, so a page that is lost or shared changes the result.
class FakeExecutor : public Executor {
public:
  static constexpr int32_t kVocabSize = 13;

  static std::vector<float> logitsAfter(std::span<const int32_t> tokens) {
    uint32_t hash = 1;
    for (const int32_t token : tokens)
      hash = hash * 31 + token + 1;
    std::vector<float> logits(kVocabSize);
    for (float &logit : logits) {
      hash = hash * 1664525 + 1013904223;
      logit = static_cast<float>(hash >> 16) / 16384;
    }
    return logits;
  }

  const ExecutorLimits &limits() const override { return bounds; }

  void run(Step step) override {
    rows_.clear();
    steps.emplace_back();
    int64_t tokens = 0;
    for (const StepSequence &sequence : step) {
      steps.back().push_back(sequence.tokens.size());
      tokens += std::ssize(sequence.tokens);
      int32_t end = sequence.firstPosition;
      for (const int32_t token : sequence.tokens) {
        for (int32_t group = 0; group < bounds.cacheGroups; ++group)
          slot(sequence, group, end) = token;
        ++end;
      }
      std::vector<int32_t> context;
      for (int32_t position = 0; position < end; ++position) {
        context.push_back(slot(sequence, position % bounds.cacheGroups, position));
        if (position >= end - sequence.logitRows)
          rows_.push_back(logitsAfter(context));
      }
      EXPECT_LE(end, bounds.maxContext);
    }
    EXPECT_LE(tokens, bounds.maxStepTokens);
    EXPECT_LE(std::ssize(step), bounds.maxBatch);
    EXPECT_LE(std::ssize(rows_), bounds.maxBatch);
  }

  std::span<const float> logits(int32_t row) const override {
    return forcedLogits.empty() ? rows_.at(row) : forcedLogits;
  }

  ExecutorLimits bounds{.vocabSize = kVocabSize,
                        .maxContext = 32,
                        .maxBatch = 4,
                        .maxStepTokens = 8,
                        .pageTokens = 4,
                        .cacheGroups = 2,
                        .pages = 64};
  std::vector<float> forcedLogits;
  /// The token count of each sequence in each step so far.
  std::vector<std::vector<size_t>> steps;

private:
  int32_t &slot(const StepSequence &sequence, int32_t group, int32_t position) {
    const int32_t page = sequence.pageTables[group].at(position / bounds.pageTokens);
    EXPECT_LT(page, bounds.pages);
    return cache_[{group, page * bounds.pageTokens + position % bounds.pageTokens}];
  }

  std::map<std::pair<int32_t, int32_t>, int32_t> cache_;
  std::vector<std::vector<float>> rows_;
};

} // namespace ingot::test
