#include "tests/runtime/engine/answers.h"
#include "tests/runtime/engine/fake_executor.h"
#include "tests/support/errors.h"

#include <cmath>

namespace ingot::test {
namespace {

using testing::Each;
using testing::HasSubstr;

/// Gives its masks in turn, where 0 stands for no mask, and throws once they have run out.
class Script : public TokenConstraint {
public:
  Script(std::vector<uint32_t> masks, Ids &accepted)
      : masks_(std::move(masks)), accepted_(accepted) {}

  TokenMask allowed() override {
    const uint32_t &mask = masks_.at(next_++);
    return {&mask, mask == 0 ? 0U : 1U};
  }
  void accept(int32_t token) override { accepted_.push_back(token); }

private:
  std::vector<uint32_t> masks_;
  Ids &accepted_;
  size_t next_ = 0;
};

class Requests : public testing::Test {
protected:
  static constexpr int32_t kEnd = 12;

  std::unique_ptr<Script> script(std::vector<uint32_t> masks) {
    return std::make_unique<Script>(std::move(masks), accepted);
  }

  FakeExecutor executor;
  Engine engine{executor,
                {.hasToken = [](int32_t id) { return id != 5; }, .endOfTextIds = {99, kEnd}}};
  Answers answers{engine};
  const Ids prompt = {1, 2, 3};
  Ids accepted;
};

SamplingOptions favouring(int32_t token) { return {.logitBias = {{token, 100}}}; }

TEST_F(Requests, StopForEachReason) {
  const auto expectEnd = [&](EngineRequest request, FinishReason finish, const Ids &tokens) {
    const Answer &answer = answers.to(std::move(request));
    EXPECT_EQ(answer.finish, finish);
    EXPECT_EQ(answer.tokens(), tokens);
  };
  using enum FinishReason;
  expectEnd({.prompt = prompt, .sampling = favouring(4)}, ContextFull, Ids(29, 4));
  expectEnd({.prompt = prompt, .maxTokens = 2, .sampling = favouring(4)}, MaxTokens, {4, 4});
  expectEnd({.prompt = prompt, .stopTokens = {7, 4}, .sampling = favouring(4)}, StopToken, {4});
  expectEnd({.prompt = prompt, .maxTokens = 1, .sampling = favouring(kEnd)}, EndOfText, {kEnd});
  expectEnd(
      {.prompt = prompt, .maxTokens = 2, .ignoreEndOfText = true, .sampling = favouring(kEnd)},
      MaxTokens, {kEnd, kEnd});
  expectEnd({.prompt = prompt, .maxTokens = 0}, MaxTokens, {});
}

TEST_F(Requests, DoNotStopBeforeTheirLeastLength) {
  const SamplingOptions sampling{.logitBias = {{kEnd, 100}, {7, 50}, {4, 20}}};
  EXPECT_EQ(answers.to({.prompt = prompt, .minTokens = 2, .stopTokens = {7}, .sampling = sampling})
                .tokens(),
            (Ids{4, 4, kEnd}));
  EXPECT_EQ(
      answers.to({.prompt = prompt, .minTokens = 2, .constraint = script({1U << kEnd})}).tokens(),
      Ids{kEnd});
}

TEST_F(Requests, DrawByTheirSeedAndNeverAnIdWithoutAToken) {
  const auto text = [&](uint64_t seed) {
    return answers
        .to({.prompt = prompt,
             .ignoreEndOfText = true,
             .sampling = {.temperature = 1, .logitBias = {{5, 100}}},
             .seed = seed})
        .tokens();
  };
  EXPECT_EQ(text(1), text(1));
  EXPECT_NE(text(1), text(2));
  EXPECT_THAT(text(3), Each(testing::Ne(5)));
}

TEST_F(Requests, PenaltiesSeeTheRightTokens) {
  const auto text = [&](SamplingOptions sampling) {
    sampling.logitBias = {{1, 100}, {4, 70}, {6, 40}};
    return answers.to({.prompt = prompt, .maxTokens = 3, .sampling = sampling}).tokens();
  };
  EXPECT_EQ(text({.repetitionPenalty = 2}), (Ids{4, 1, 1}));
  EXPECT_EQ(text({.presencePenalty = 45}), (Ids{1, 4, 1}));
  EXPECT_EQ(text({.frequencyPenalty = 20}), (Ids{1, 1, 4}));
}

TEST_F(Requests, GetLogprobsOfTheRawDistribution) {
  const Answer &plain = answers.to({.prompt = prompt, .maxTokens = 1, .logprobs = 13});
  const std::vector<TokenLogprob> &ranking = plain.generated.at(0).alternatives;
  ASSERT_EQ(ranking.size(), 12U) << "all but the id with no token";
  const TokenLogprob last = ranking.back();
  SamplingOptions sampling = favouring(last.token);
  sampling.temperature = 0.5;
  EXPECT_EQ(answers.to({.prompt = prompt, .maxTokens = 1, .sampling = sampling, .logprobs = 2})
                .generated.at(0),
            (ScoredToken{last.token, last.logprob, {ranking[0], ranking[1]}}));
  EXPECT_FALSE(answers.to({prompt, 1}).generated.at(0).logprob);
}

TEST_F(Requests, ScoreAPromptThatFillsTheContextThoughItIsCached) {
  const auto scoring = [] {
    return EngineRequest{.prompt = Ids(32, 1), .maxTokens = 0, .promptLogprobs = 1};
  };
  const Answer &first = answers.to(scoring());
  EXPECT_EQ(first.prompt.size(), 31U);
  EXPECT_EQ(first.finish, FinishReason::MaxTokens);
  EXPECT_EQ(executor.steps, std::vector(8, Ids{4})) << "a step has 4 rows of logits";
  EXPECT_EQ(answers.to(scoring()).prompt, first.prompt);
}

TEST_F(Requests, FollowTheirConstraint) {
  const Answer &answer =
      answers.to({.prompt = prompt,
                  .sampling = favouring(4),
                  .constraint = script({1U << 7, 0, 1U << 5 | 1U << 6, 1U << kEnd})});
  EXPECT_EQ(answer.tokens(), (Ids{7, 4, 6, kEnd}));
  EXPECT_EQ(accepted, (Ids{7, 4, 6}));
}

TEST_F(Requests, TakeTheDevicesDrawOnlyWhereItIsPermitted) {
  const auto after = [&](int32_t drawn, EngineRequest request) {
    executor.forcedDraw = drawn;
    return answers.to(std::move(request)).tokens().at(0);
  };
  const int32_t hosts = after(kNoToken, {prompt, 1});
  const int32_t other = hosts == 7 ? 8 : 7;
  EXPECT_EQ(after(other, {.prompt = prompt, .maxTokens = 1, .logprobs = 1}), other);
  EXPECT_EQ(after(5, {prompt, 1}), hosts);
  EXPECT_EQ(after(other, {.prompt = prompt, .maxTokens = 1, .minTokens = 1, .stopTokens = {other}}),
            hosts);
  EXPECT_EQ(after(other, {.prompt = prompt, .maxTokens = 1, .constraint = script({1U << 2})}), 2);
}

TEST_F(Requests, FailAlone) {
  executor.poison = 5;
  const std::vector<std::pair<RequestId, std::string>> doomed = {
      {engine.submit({Ids{1, 5}}), "the logit of token 0 is nan"},
      {engine.submit({.prompt = {1, 5, 1}, .promptLogprobs = 0}), "the logit of token 0 is nan"},
      {engine.submit({.prompt = prompt, .constraint = script({1, 1})}), "the constraint"},
      {engine.submit({.prompt = prompt, .constraint = script({1U << 5})}), "no token may come"}};
  const auto healthy = [&] { return EngineRequest{.prompt = prompt, .ignoreEndOfText = true}; };
  const Answer &survivor = answers.to(healthy());
  for (const auto &[id, message] : doomed) {
    EXPECT_EQ(answers[id].finish, FinishReason::Failed);
    EXPECT_THAT(answers[id].error, HasSubstr(message));
  }
  EXPECT_EQ(survivor.finish, FinishReason::ContextFull);
  EXPECT_EQ(survivor.generated, answers.to(healthy()).generated);
  EXPECT_EQ(engine.statistics().pagesUsed, 0);
}

TEST_F(Requests, AreRefusedByField) {
  const auto expectRefused = [&](const EngineRequest &request, const std::string &message) {
    EXPECT_THAT([&] { engine.check(request); }, isRefused(message));
  };
  expectRefused({}, "prompt has no tokens");
  expectRefused({Ids{1, 13}}, "prompt has token id 13 at position 1");
  expectRefused({Ids(33)}, "prompt has 33 tokens, but the context holds 32");
  expectRefused({Ids(32)}, "fill the whole context");
  expectRefused({prompt, -1}, "max_tokens is -1");
  expectRefused({prompt, 1, -1}, "min_tokens is -1");
  expectRefused({prompt, 1, 2}, "min_tokens is 2");
  expectRefused({.prompt = prompt, .stopTokens = {-1}}, "stop_token_ids has token id -1");
  expectRefused({.prompt = prompt, .logprobs = 14}, "logprobs is 14");
  expectRefused({.prompt = prompt, .promptLogprobs = -1}, "prompt_logprobs is -1");
  const std::vector<std::pair<SamplingOptions, std::string>> bad = {
      {{.temperature = NAN}, "temperature is nan"},
      {{.topK = -1}, "top_k is -1"},
      {{.topP = NAN}, "top_p is nan"},
      {{.minP = 2}, "min_p is 2"},
      {{.logitBias = {{13, 0}}}, "logit_bias has token id 13"},
      {{.logitBias = {{1, INFINITY}}}, "logit_bias is inf"},
      {{.repetitionPenalty = 0}, "repetition_penalty is 0"},
      {{.presencePenalty = INFINITY}, "presence_penalty is inf"},
      {{.frequencyPenalty = NAN}, "frequency_penalty is nan"}};
  for (const auto &[sampling, message] : bad)
    expectRefused({.prompt = prompt, .sampling = sampling}, message);
  EXPECT_THAT([&] { engine.submit({}); }, isRefused("prompt"));
  EXPECT_TRUE(engine.idle());
}

} // namespace
} // namespace ingot::test
