#include "runtime/engine/generator.h"
#include "runtime/engine/scoring.h"
#include "tests/runtime/engine/fake_executor.h"
#include "tests/support/errors.h"

#include <rapidcheck/gtest.h>

#include <cmath>
#include <set>

namespace ingot::test {
namespace {

using testing::ElementsAre;
using Ids = std::vector<int32_t>;

struct Answer {
  Ids tokens;
  Finish finish = Finish::NotYet;
};

Sampler anyToken() {
  return {FakeExecutor::kVocabSize, [](int32_t) { return true; }};
}

std::vector<Answer> generate(FakeExecutor &executor,
                             const std::vector<GenerationRequest> &requests) {
  Generator generator(executor, anyToken());
  for (const GenerationRequest &request : requests)
    generator.add(request);
  std::vector<Answer> answers(requests.size());
  while (!generator.done())
    for (const GeneratedToken &next : generator.step()) {
      answers.at(next.request).tokens.push_back(next.token);
      answers.at(next.request).finish = next.finish;
    }
  return answers;
}

Ids greedyReference(Ids tokens, int count) {
  for (int i = 0; i < count; ++i) {
    const std::vector<float> logits = FakeExecutor::logitsAfter(tokens);
    tokens.push_back(static_cast<int32_t>(std::ranges::max_element(logits) - logits.begin()));
  }
  return {tokens.end() - count, tokens.end()};
}

int32_t pick(int32_t least, int32_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

Ids pickTokens(int32_t most) {
  return *rc::gen::container<Ids>(pick(1, most), rc::gen::inRange(0, FakeExecutor::kVocabSize));
}

RC_GTEST_PROP(PageAllocator, NeverHandsOutAPageTwice, (const std::vector<bool> &takes)) {
  constexpr int32_t kPages = 5;
  PageAllocator allocator(kPages);
  std::set<int32_t> held;
  for (const bool take : takes) {
    if (take && held.size() == kPages) {
      RC_ASSERT_THROWS_AS(allocator.allocate(), Error);
    } else if (take) {
      const int32_t page = allocator.allocate();
      RC_ASSERT(page >= 0 && page < kPages);
      RC_ASSERT(held.insert(page).second);
    } else if (!held.empty()) {
      allocator.release(held.extract(held.begin()).value());
    }
    RC_ASSERT(allocator.available() == kPages - std::ssize(held));
  }
}

TEST(Sequence, HoldsOnlyThePagesThatItNeeds) {
  PagePool pool(FakeExecutor().limits());
  {
    Sequence sequence(pool, Ids(20));
    sequence.nextChunk(9, 0);
    sequence.advance(9);
    EXPECT_EQ(pool.groups[1].available(), 61);
    sequence.truncate(8);
    EXPECT_EQ(pool.groups[1].available(), 62);
    const Sequence moved = std::move(sequence);
    EXPECT_EQ(moved.length(), 8);
  }
  EXPECT_EQ(pool.groups[0].available(), 64);
  EXPECT_EQ(pool.groups[1].available(), 64);
}

TEST(Generator, StopsForEachReason) {
  FakeExecutor executor;
  const Ids prompt = {1, 2, 3};
  const Ids all = greedyReference(prompt, 29);
  const std::vector<Answer> answers =
      generate(executor, {{prompt}, {prompt, 5}, {.prompt = prompt, .endOfTextIds = {99, all[4]}}});
  EXPECT_THAT(answers[0], testing::FieldsAre(all, Finish::ContextFull));
  EXPECT_THAT(answers[1], testing::FieldsAre(greedyReference(prompt, 5), Finish::MaxTokens));
  EXPECT_THAT(answers[2], testing::FieldsAre(Ids(all.begin(), std::ranges::find(all, all[4]) + 1),
                                             Finish::EndOfText));
}

TEST(Generator, ALongPromptDoesNotStallAStream) {
  FakeExecutor executor;
  generate(executor, {{Ids(17, 1), 1}, {Ids(1, 2), 4}});
  EXPECT_THAT(executor.steps,
              ElementsAre(ElementsAre(1, 7), ElementsAre(1, 7), ElementsAre(1, 3), ElementsAre(1)));
}

RC_GTEST_PROP(Generator, ARequestGetsTheSameTokensAloneAndAmongOthers, ()) {
  std::vector<GenerationRequest> requests(pick(1, 6));
  for (GenerationRequest &request : requests)
    request = {.prompt = pickTokens(20),
               .maxTokens = pick(1, 10),
               .sampling = {.temperature = static_cast<float>(pick(0, 1))},
               .seed = *rc::gen::arbitrary<uint64_t>()};
  FakeExecutor shared;
  shared.bounds.maxStepTokens = pick(1, 12);
  shared.bounds.maxBatch = pick(1, 6);
  const std::vector<Answer> together = generate(shared, requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    FakeExecutor alone;
    RC_ASSERT(together[i].tokens == generate(alone, {requests[i]})[0].tokens);
    if (requests[i].sampling.temperature == 0)
      RC_ASSERT(together[i].tokens == greedyReference(requests[i].prompt, *requests[i].maxTokens));
  }
}

TEST(Generator, TheSeedChoosesTheText) {
  FakeExecutor executor;
  const auto text = [&](uint64_t seed) {
    return generate(executor, {{.prompt = {1}, .sampling = {.temperature = 1}, .seed = seed}})[0]
        .tokens;
  };
  EXPECT_EQ(text(1), text(1));
  EXPECT_NE(text(1), text(2));
}

TEST(Generator, ReusesThePagesOfFinishedRequests) {
  FakeExecutor executor;
  executor.bounds.pages = 2;
  executor.bounds.maxBatch = 1;
  EXPECT_EQ(generate(executor, {{Ids(5, 1), 4}, {Ids(5, 2), 4}})[1].tokens,
            greedyReference(Ids(5, 2), 4));
  EXPECT_THAT([&] { generate(executor, {{Ids(5, 1), 5}}); },
              failsWith(ErrorKind::DoesNotFit, "all 2 pages"));
}

TEST(Generator, RefusesBadRequests) {
  FakeExecutor executor;
  Generator generator(executor, anyToken());
  const auto adding = [&](const GenerationRequest &request) {
    return [&generator, request] { generator.add(request); };
  };
  EXPECT_THAT(adding({}), isRefused("no tokens"));
  EXPECT_THAT(adding({Ids{1, 13}}), isRefused("token id 13 at position 1"));
  EXPECT_THAT(adding({Ids(33)}), isRefused("33 tokens, but the context holds 32"));
  EXPECT_THAT(adding({Ids(32)}), isRefused("fill the whole context"));
  EXPECT_THAT(adding({Ids(1), 0}), isRefused("at least 1"));
  EXPECT_THAT(adding({.prompt = {1}, .sampling = {.temperature = NAN}}), isRefused("temperature"));
  EXPECT_THAT(adding({.prompt = {1}, .sampling = {.topK = -1}}), isRefused("top-k"));
  EXPECT_THAT(adding({.prompt = {1}, .sampling = {.topP = 2}}), isRefused("top-p"));
  EXPECT_TRUE(generator.done());
}

RC_GTEST_PROP(Scoring, GivesEveryRowAndTheLossAtAnyChunk, ()) {
  const Ids tokens = pickTokens(32);
  FakeExecutor executor;
  std::vector<std::vector<float>> rows;
  const double loss = score(executor, tokens, pick(1, largestScoringChunk(executor.limits())),
                            [&](auto row) { rows.emplace_back(row.begin(), row.end()); });
  RC_ASSERT(rows.size() == tokens.size());
  double probability = 1;
  for (size_t i = 0; i < tokens.size(); ++i) {
    RC_ASSERT(rows[i] == FakeExecutor::logitsAfter(std::span(tokens).first(i + 1)));
    double sum = 0;
    for (const double logit : rows[i])
      sum += std::exp(logit);
    if (i + 1 < tokens.size())
      probability *= std::exp(double{rows[i][tokens[i + 1]]}) / sum;
  }
  RC_ASSERT(std::abs(loss + std::log(probability)) < 1e-5);
}

TEST(Scoring, RefusesLogitsThatAreNotFinite) {
  FakeExecutor executor;
  executor.forcedLogits.resize(FakeExecutor::kVocabSize);
  executor.forcedLogits[7] = NAN;
  EXPECT_THAT([&] { score(executor, Ids(3), 2, [](auto) {}); }, isRefused("token 7 is nan"));
}

} // namespace
} // namespace ingot::test
