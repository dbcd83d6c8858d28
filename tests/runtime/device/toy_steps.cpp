#include "tests/runtime/device/toy_steps.h"

#include "tests/runtime/plan/toy_model.h"

#include <rapidcheck.h>

#include <numeric>

namespace ingot::test {

using namespace toy;

std::vector<float> expectedLogits(std::span<const int32_t> tokens, int32_t position, int bias) {
  float sum = 0;
  for (int32_t q = 0; q <= position; ++q)
    sum += static_cast<float>(q + 1) * (embedding(tokens[q]) + static_cast<float>(q));
  std::vector<float> logits(kVocabSize);
  std::iota(logits.begin(), logits.end(), sum + static_cast<float>(bias));
  return logits;
}

int32_t pick(int32_t least, int32_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

void checkRandomSteps(Executor &executor, int32_t sequences, int rounds) {
  struct Stream {
    std::vector<int32_t> tokens;
    std::array<PageTable, 1> tables;
    int32_t done = 0;
  };
  std::vector<Stream> streams(sequences);
  PageTable pages(executor.limits().groups.at(0).pages);
  std::iota(pages.begin(), pages.end(), 0);
  for (Stream &stream : streams) {
    for (int32_t position = 0; position < kMaxContext; ++position)
      stream.tokens.push_back(pick(0, kVocabSize - 1));
    while (stream.tables[0].size() < kMaxContext / kPageTokens) {
      std::swap(pages.back(), pages[pick(0, static_cast<int32_t>(pages.size()) - 1)]);
      stream.tables[0].push_back(pages.back());
      pages.pop_back();
    }
  }

  for (int round = 0; round < rounds; ++round) {
    std::vector<StepSequence> step;
    std::vector<std::vector<float>> expected;
    int32_t room = kMaxStepTokens;
    for (Stream &stream : streams) {
      const int32_t count =
          std::min({pick(0, 1) ? 1 : pick(0, 9), room, kMaxContext - stream.done});
      if (count == 0)
        continue;
      const int32_t rows = pick(0, std::min(count, kMaxBatch - static_cast<int>(expected.size())));
      step.push_back(
          {std::span(stream.tokens).subspan(stream.done, count), stream.done, stream.tables, rows});
      stream.done += count;
      room -= count;
      for (int32_t position = stream.done - rows; position < stream.done; ++position)
        expected.push_back(expectedLogits(stream.tokens, position));
    }
    executor.run(step);
    for (int32_t row = 0; row < std::ssize(expected); ++row) {
      const std::span<const float> logits = executor.logits(row);
      RC_ASSERT(std::vector(logits.begin(), logits.end()) == expected[row]);
    }
  }
}

} // namespace ingot::test
