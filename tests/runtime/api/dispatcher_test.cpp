#include "runtime/api/dispatcher.h"

#include <gtest/gtest.h>

namespace ingot::capi {
namespace {

class UnreliableExecutor : public Executor {
public:
  const ExecutorLimits &limits() const override { return limits_; }
  void run(Step /*step*/) override {
    if (broken)
      fail(ErrorKind::Machine, "the device fell off the bus");
  }
  std::span<const float> logits(int32_t /*row*/) const override { return logits_; }

  bool broken = false;

private:
  ExecutorLimits limits_{.vocabSize = 2,
                         .maxContext = 8,
                         .maxBatch = 1,
                         .maxStepTokens = 8,
                         .pageTokens = 4,
                         .groups = {{.pages = 2}}};
  std::vector<float> logits_ = {0, 1};
};

std::shared_ptr<Channel> submit(Dispatcher &dispatcher) {
  auto channel = std::make_shared<Channel>(nullptr, nullptr);
  std::list<Submission> submissions;
  submissions.push_back({{{.prompt = {0}, .maxTokens = 1}, Reply({}), "prompt"}, channel});
  dispatcher.admit(submissions);
  return channel;
}

TEST(Dispatcher, AFailedStepEndsEveryRequestAndLaterOnesMayWork) {
  UnreliableExecutor executor;
  Engine engine(executor, {});
  Dispatcher dispatcher(engine);
  executor.broken = true;
  const std::vector channels = {submit(dispatcher), submit(dispatcher)};
  dispatcher.step();
  dispatcher.announceEndings();
  for (const std::shared_ptr<Channel> &channel : channels) {
    const ingot_event *event = channel->next(0);
    ASSERT_NE(event, nullptr);
    EXPECT_EQ(event->type, INGOT_EVENT_ERROR);
    EXPECT_EQ(event->status, INGOT_MACHINE_FAILED);
    EXPECT_STREQ(event->text.data, "the device fell off the bus");
  }
  EXPECT_EQ(dispatcher.stats().failing_steps, 1);
  EXPECT_EQ(dispatcher.stats().requests_failed, 2);
  EXPECT_EQ(dispatcher.stats().kv_pages_used, 0);

  executor.broken = false;
  const std::shared_ptr<Channel> later = submit(dispatcher);
  dispatcher.step();
  EXPECT_EQ(later->next(0)->token.id, 1);
  EXPECT_EQ(dispatcher.stats().failing_steps, 0);
}

} // namespace
} // namespace ingot::capi
