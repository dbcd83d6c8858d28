#include "tests/kernels/scoring.h"

#include "compiler/driver/compile.h"
#include "tests/support/scratch_folder.h"

#include <cmath>
#include <numeric>

namespace ingot::test {

namespace {

/// A kernel that reads a page from before its window goes astray, or meets another's keys.
void forgetPagesBeforeWindow(PageTable &pages, const ExecutorLimits &limits, size_t position) {
  std::fill_n(pages.begin(),
              limits.groups.at(0).firstPageRead(static_cast<int32_t>(position), limits.pageTokens),
              kNoPage);
}

} // namespace

Plan compileModel(const RandomModel &model, const CompileOptions &options) {
  const ScratchFolder folder;
  model.save(folder.path());
  CompileOptions complete = options;
  complete.model = folder.path();
  complete.family = folder.path() / "family.json";
  compilePlan(complete, folder.path() / "model.plan");
  return Plan::open(folder.path() / "model.plan");
}

Logits scoreAlone(Executor &executor, const std::vector<int32_t> &tokens, size_t chunk) {
  return scoreInSteps(executor, tokens, {chunk});
}

Logits scoreInSteps(Executor &executor, const std::vector<int32_t> &tokens,
                    const std::vector<size_t> &sizes) {
  PageTable pages(tokens.size() / executor.limits().pageTokens + 1);
  std::iota(pages.begin(), pages.end(), 0);
  Logits logits;
  for (size_t step = 0; logits.size() < tokens.size(); ++step) {
    const size_t chunk = sizes[std::min(step, sizes.size() - 1)];
    const auto count = static_cast<int32_t>(std::min(chunk, tokens.size() - logits.size()));
    forgetPagesBeforeWindow(pages, executor.limits(), logits.size());
    const StepSequence sequence{std::span(tokens).subspan(logits.size(), count),
                                static_cast<int32_t>(logits.size()),
                                {&pages, 1},
                                count};
    executor.run({&sequence, 1});
    for (int32_t row = 0; row < count; ++row)
      logits.emplace_back(executor.logits(row).begin(), executor.logits(row).end());
  }
  return logits;
}

testing::AssertionResult sameBits(const Logits &got, const Logits &want) {
  if (got.size() != want.size())
    return testing::AssertionFailure() << got.size() << " rows, not " << want.size();
  for (size_t row = 0; row < want.size(); ++row)
    if (!std::ranges::equal(std::as_bytes(std::span(got[row])),
                            std::as_bytes(std::span(want[row]))))
      return testing::AssertionFailure() << "position " << row << " differs";
  return testing::AssertionSuccess();
}

std::vector<Logits> scoreMixed(Executor &executor,
                               const std::vector<std::vector<int32_t>> &sequences,
                               std::mt19937 &random) {
  PageTable free(executor.limits().groups.at(0).pages);
  std::iota(free.begin(), free.end(), 0);
  std::ranges::shuffle(free, random);
  std::vector<PageTable> tables;
  size_t left = 0;
  for (const std::vector<int32_t> &tokens : sequences) {
    const auto pages = static_cast<ptrdiff_t>(tokens.size() / executor.limits().pageTokens + 1);
    tables.emplace_back(free.end() - pages, free.end());
    free.resize(free.size() - pages);
    left += tokens.size();
  }

  std::vector<Logits> logits(sequences.size());
  while (left > 0) {
    std::vector<StepSequence> step;
    std::vector<size_t> owners;
    for (size_t i = 0; i < sequences.size(); ++i) {
      const size_t done = logits[i].size();
      const size_t count =
          std::min<size_t>(random() % 2 ? 1 : random() % 24, sequences[i].size() - done);
      if (count == 0)
        continue;
      forgetPagesBeforeWindow(tables[i], executor.limits(), done);
      step.push_back({std::span(sequences[i]).subspan(done, count),
                      static_cast<int32_t>(done),
                      {&tables[i], 1},
                      static_cast<int32_t>(count)});
      owners.insert(owners.end(), count, i);
    }
    if (step.empty())
      continue;
    executor.run(step);
    for (int32_t row = 0; const size_t owner : owners) {
      const std::span<const float> values = executor.logits(row++);
      logits[owner].emplace_back(values.begin(), values.end());
    }
    left -= owners.size();
  }
  return logits;
}

double worstError(const Logits &got, const Logits &want) {
  double worst = 0;
  for (size_t row = 0; row < want.size(); ++row) {
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < want[row].size(); ++i) {
      error += std::pow(got.at(row).at(i) - want[row][i], 2);
      size += std::pow(want[row][i], 2);
    }
    worst = std::isfinite(error) ? std::max(worst, std::sqrt(error / size)) : INFINITY;
  }
  return worst;
}

} // namespace ingot::test
