#include "runtime/engine/scoring.h"
#include "tests/runtime/engine/answers.h"
#include "tests/runtime/engine/fake_executor.h"
#include "tests/support/errors.h"

#include <cmath>
#include <numeric>

namespace ingot::test {
namespace {

using Steps = std::vector<Ids>;

class Scheduling : public testing::Test {
protected:
  /// With `limits` as the test has changed them.
  void start(const EngineOptions &options = {}) {
    answers.emplace(engine.emplace(executor.emplace(limits), options));
  }

  /// Runs a greedy request to its end, and checks its tokens. Returns how many were cached.
  int32_t cachedTokensOf(const Ids &prompt, int32_t maxTokens = 1) {
    const Answer &answer = answers->to({prompt, maxTokens});
    EXPECT_EQ(answer.tokens(), executor->greedyReference(prompt, maxTokens));
    return answer.counts.cached;
  }

  int64_t computedTokens() const {
    int64_t total = 0;
    for (const Ids &step : executor->steps)
      total += std::accumulate(step.begin(), step.end(), 0);
    return total;
  }

  ExecutorLimits limits = FakeExecutor::defaultLimits();
  std::optional<FakeExecutor> executor;
  std::optional<Engine> engine;
  std::optional<Answers> answers;
};

TEST_F(Scheduling, APromptTakesWholeStepsOnlyWhileNothingDecodes) {
  start({.prefillTokensWhileDecoding = 3});
  engine->submit({Ids(2, 2), 3});
  engine->submit({Ids(22, 1), 1});
  answers->finish();
  EXPECT_EQ(executor->steps, (Steps{{2, 6}, {1, 3}, {1, 3}, {8}, {2}}));
}

TEST_F(Scheduling, ARepeatedPromptComputesOnlyItsLastPage) {
  start();
  EXPECT_EQ(cachedTokensOf(Ids(16, 1)), 0);
  EXPECT_EQ(cachedTokensOf(Ids(16, 1)), 12);
  EXPECT_EQ(cachedTokensOf(Ids(17, 1)), 16);
  EXPECT_EQ(computedTokens(), 16 + 4 + 1);
  const EngineStatistics statistics = engine->statistics();
  EXPECT_EQ(statistics.promptTokens, 49);
  EXPECT_EQ(statistics.cachedTokens, 28);
  EXPECT_EQ(statistics.pagesCached, 8);
  EXPECT_EQ(statistics.pagesTotal, 128);
}

TEST_F(Scheduling, APageMatchesOnlyAfterTheSamePages) {
  start();
  cachedTokensOf({1, 1, 1, 1, 2, 2, 2, 2, 0});
  cachedTokensOf({3, 3, 3, 3, 0});
  EXPECT_EQ(cachedTokensOf({3, 3, 3, 3, 2, 2, 2, 2, 0}), 4);
}

TEST_F(Scheduling, TheNextTurnReusesWhatWasGenerated) {
  start();
  Ids conversation = {1, 2, 3};
  const Ids reply = answers->to({conversation, 10}).tokens();
  conversation.insert(conversation.end(), reply.begin(), reply.end());
  EXPECT_EQ(cachedTokensOf(conversation), 12);
}

TEST_F(Scheduling, PrefixCachingCanBeTurnedOff) {
  start({.prefixCaching = false});
  cachedTokensOf(Ids(16, 1));
  EXPECT_EQ(cachedTokensOf(Ids(16, 1)), 0);
  EXPECT_EQ(engine->statistics().pagesCached, 0);
}

TEST_F(Scheduling, ChoicesOfOnePromptShareItsPages) {
  limits.maxStepTokens = 64;
  limits.groups.pop_back();
  start();
  for (uint64_t seed = 0; seed < 4; ++seed)
    engine->submit({.prompt = Ids(17, 1), .maxTokens = 3, .sampling = {1}, .seed = seed});
  answers->step();
  answers->step();
  EXPECT_EQ(executor->steps, (Steps{{17}, {1, 1, 1, 1}}));
  EXPECT_EQ(engine->statistics().pagesUsed, 4 + 4);
  EXPECT_EQ((*answers)[3].counts.cached, 16);
}

TEST_F(Scheduling, EvictsTheEndOfTheOldestPrefixFirst) {
  limits.groups = {{.pages = 6}};
  start();
  cachedTokensOf(Ids(12, 1));
  cachedTokensOf(Ids(8, 2));
  cachedTokensOf(Ids(8, 3));
  EXPECT_EQ(cachedTokensOf(Ids(9, 1)), 8);
}

TEST_F(Scheduling, AWindowRunsTheWholeContextInAFewPages) {
  limits.groups = {{.pages = 3, .windowTokens = 6}};
  start();
  EXPECT_EQ(cachedTokensOf(Ids(20, 1), 12), 0);
}

TEST_F(Scheduling, APrefixNeedsOnlyThePagesInItsWindow) {
  limits.groups[1].pages = 4;
  start();
  cachedTokensOf(Ids(24, 1));
  EXPECT_EQ(cachedTokensOf(Ids(25, 1)), 24);
  EXPECT_EQ(cachedTokensOf(Ids(9, 1)), 0) << "the window's early pages have been reused";
}

TEST_F(Scheduling, PreemptsTheYoungestWhenPagesRunOut) {
  limits.groups = {{.pages = 4}};
  start();
  engine->submit({Ids(4, 1), 12});
  engine->submit({Ids(4, 2), 12});
  while ((*answers)[0].finish == FinishReason::NotYet)
    answers->step();
  EXPECT_EQ(executor->steps.size(), 12U) << "the oldest never waits";
  EXPECT_EQ(engine->statistics().preemptions, 1);
  EXPECT_EQ((*answers)[1].generated.size(), 5U);
  answers->finish();
  EXPECT_EQ((*answers)[1].tokens(), executor->greedyReference(Ids(4, 2), 12));
  EXPECT_EQ(engine->statistics().promptTokens, 8);
}

TEST_F(Scheduling, RefusesWhatThePoolCouldNeverHold) {
  limits.groups[0].pages = 2;
  start();
  EXPECT_THAT([&] { engine->submit({Ids(9)}); },
              failsWith(ErrorKind::DoesNotFit, "prompt has 9 tokens, but the KV pool holds 8"));
  EXPECT_THAT([&] { engine->submit({Ids(5), 5}); },
              failsWith(ErrorKind::DoesNotFit, "max_tokens is 5, but the KV pool has room for 4"));
  EXPECT_EQ(answers->to({Ids(5), 4}).finish, FinishReason::MaxTokens);
  const Answer &open = answers->to({Ids(5)});
  EXPECT_EQ(open.finish, FinishReason::ContextFull);
  EXPECT_EQ(open.generated.size(), 4U);
}

TEST_F(Scheduling, OnlyTheSequenceThatPassesTheRopeLengthIsRecomputed) {
  limits.longRopeAfter = 6;
  start();
  engine->submit({Ids(5, 1), 4});
  engine->submit({Ids(1, 2), 4});
  answers->finish();
  EXPECT_EQ(executor->steps, (Steps{{5, 1}, {1, 1}, {7, 1}, {1, 1}}));
  EXPECT_EQ((*answers)[0].tokens(), executor->greedyReference(Ids(5, 1), 4));
  EXPECT_EQ((*answers)[1].tokens(), executor->greedyReference(Ids(1, 2), 4));
}

TEST_F(Scheduling, PrefixesOfTheTwoRopeVariantsNeverMix) {
  limits.longRopeAfter = 12;
  start();
  EXPECT_EQ(cachedTokensOf(Ids(12, 1)), 0);
  EXPECT_EQ(cachedTokensOf(Ids(13, 1)), 0);
  EXPECT_EQ(cachedTokensOf(Ids(13, 1)), 12);
  EXPECT_EQ(cachedTokensOf(Ids(12, 1)), 8);
}

TEST_F(Scheduling, CancellingFreesPagesAtOnce) {
  start({.maxSequences = 1});
  const RequestId running = engine->submit({Ids(5, 1)});
  const RequestId waiting = engine->submit({Ids(5, 2)});
  const std::span<const EngineEvent> events = engine->step();
  EXPECT_EQ(engine->statistics().waiting, 1);
  EXPECT_EQ(engine->cancel(running).value().generated, 1);
  EXPECT_EQ(engine->statistics().pagesUsed, 0);
  EXPECT_EQ(events.front().request, running);
  EXPECT_EQ(engine->cancel(waiting).value().prompt, 5);
  EXPECT_FALSE(engine->cancel(running));
  EXPECT_TRUE(engine->idle());
  EXPECT_TRUE(engine->step().empty());
}

TEST_F(Scheduling, AStepThatFailsPublishesNothing) {
  start();
  const RequestId id = engine->submit({Ids(9, 1)});
  executor->broken = true;
  EXPECT_THAT([&] { engine->step(); }, failsWith(ErrorKind::Machine, "the device is gone"));
  engine->cancel(id);
  EXPECT_EQ(engine->statistics().pagesUsed + engine->statistics().pagesCached, 0);
}

TEST_F(Scheduling, RefusesOptionsThatWouldStopIt) {
  EXPECT_THAT([&] { start({.maxSequences = 0}); }, failsWith(ErrorKind::Usage, "at least 1"));
  EXPECT_THAT([&] { start({.prefillTokensWhileDecoding = 0}); },
              failsWith(ErrorKind::Usage, "at least 1"));
}

TEST(Scoring, GivesEveryRowAndTheLossAtAnyChunkWithTheWholeLengthsRope) {
  ExecutorLimits limits = FakeExecutor::defaultLimits();
  limits.longRopeAfter = 10;
  limits.groups[1].pages = 4;
  for (const size_t length : {1, 10, 11, 32}) {
    Ids tokens(length);
    for (size_t i = 0; i < length; ++i)
      tokens[i] = static_cast<int32_t>(i * i % FakeExecutor::kVocabSize);
    for (int32_t chunk = 1; chunk <= largestScoringChunk(limits); ++chunk) {
      FakeExecutor executor(limits);
      std::vector<std::vector<float>> rows;
      const double loss = score(executor, tokens, chunk,
                                [&](auto row) { rows.emplace_back(row.begin(), row.end()); });
      ASSERT_EQ(rows, executor.reference(tokens));
      double probability = 1;
      for (size_t i = 0; i + 1 < length; ++i) {
        double sum = 0;
        for (const double logit : rows[i])
          sum += std::exp(logit);
        probability *= std::exp(double{rows[i][tokens[i + 1]]}) / sum;
      }
      EXPECT_NEAR(loss, -std::log(probability), 1e-5);
    }
  }
}

TEST(Scoring, RefusesLogitsThatAreNotFinite) {
  FakeExecutor executor;
  executor.poison = 7;
  EXPECT_THAT([&] { score(executor, Ids{1, 7}, 2, [](auto) {}); }, isRefused("token 0 is nan"));
}

} // namespace
} // namespace ingot::test
