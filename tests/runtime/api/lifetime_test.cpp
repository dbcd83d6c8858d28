// Threads, the queue, cancelling and closing.

#include "tests/runtime/api/toy_api.h"

#include <condition_variable>
#include <random>
#include <set>
#include <thread>

namespace ingot::test {
namespace {

using namespace std::chrono_literals;

TEST_F(ApiTest, WaitingTimesOutAndTheLastEventRepeats) {
  Pause pause(engine());
  api::Stream stream = engine().submit(saying({A}, 1));
  EXPECT_EQ(stream.tryNext(), nullptr);
  EXPECT_EQ(stream.tryNext(5ms), nullptr);
  pause.release();
  EXPECT_NE(stream.tryNext(std::chrono::milliseconds::max()), nullptr);
  readToEnd(stream);
  EXPECT_EQ(stream.next().finish, INGOT_FINISH_MAX_TOKENS);
}

TEST_F(ApiTest, AFullQueueTurnsRequestsAwayUntilOneEnds) {
  options.max_batch = 1;
  options.max_queued = {true, 1};
  Pause pause(engine());
  api::Stream queued = engine().submit(saying({A}, 1));
  EXPECT_THAT([&] { answer(saying({A}, 1)); }, failsAt(INGOT_QUEUE_FULL, "", "queue is full"));
  const ingot_stats stats = engine().stats();
  EXPECT_EQ(stats.requests_running + stats.requests_waiting, 2);
  EXPECT_EQ(stats.requests_turned_away, 1);
  pause.release();
  readToEnd(queued);
  EXPECT_EQ(answer(saying({B}, 1)).text, "b");
}

TEST_F(ApiTest, AReaderThatHasSeenTheEndFindsRoomInTheQueue) {
  options.max_batch = 1;
  options.max_queued = {true, 0};
  for (uint64_t round = 1; round <= 200; ++round) {
    ASSERT_EQ(answer(saying({A}, 1)).text, "a");
    ASSERT_EQ(engine().stats().requests_finished, round);
  }
}

TEST_F(ApiTest, CancellingEndsRunningAndWaitingRequestsAndFreesTheirPages) {
  Pause pause(engine());
  api::Stream waiting = engine().submit(saying({A}, 9));
  engine().submit(saying({A}, 9));
  waiting.cancel();
  pause.stream().cancel();
  pause.release();
  const Outcome running = readToEnd(pause.stream());
  EXPECT_EQ(running.last.finish, INGOT_FINISH_CANCELLED);
  EXPECT_EQ(running.last.generated_tokens, 1);
  const Outcome unstarted = readToEnd(waiting);
  EXPECT_THAT(unstarted.types, testing::ElementsAre(INGOT_EVENT_END));
  EXPECT_EQ(unstarted.last.prompt_tokens, 3);
  EXPECT_EQ(engine().stats().requests_cancelled, 3);
  EXPECT_EQ(engine().stats().kv_pages_used, 0);
}

TEST_F(ApiTest, AReaderThatNeverReadsHoldsUpNobodyAndIsWokenOnce) {
  options.max_batch = 1;
  std::atomic<int> wakeUps = 0;
  api::Stream slow = engine().submit(saying({A, B}, 30), [&] { ++wakeUps; });
  EXPECT_EQ(answer(saying({B}, 1)).text, "b");
  EXPECT_EQ(wakeUps, 1);
  EXPECT_EQ(readToEnd(slow).text.size(), 30);
}

TEST_F(ApiTest, AClosedStreamWakesNobody) {
  Pause pause(engine());
  static std::atomic<bool> woken = false;
  ingot_request request{};
  request.size = sizeof request;
  request.prompt = ingot_string_of("a");
  request.wake = [](void *) { woken = true; };
  ingot_stream *stream = nullptr;
  ASSERT_EQ(ingot_submit(engine().get(), &request, &stream), INGOT_OK);
  ingot_stream_close(stream);
  pause.release();
  readToEnd(pause.stream());
  EXPECT_FALSE(woken);
}

TEST_F(ApiTest, OneThreadServesManyStreamsByWakeUps) {
  constexpr size_t kStreams = 64;
  std::mutex mutex;
  std::condition_variable woken;
  std::vector<size_t> ready;
  std::vector<api::Stream> streams;
  streams.reserve(kStreams);
  for (size_t i = 0; i < kStreams; ++i)
    streams.push_back(engine().submit(saying({A, B}, 6), [&, i] {
      const std::lock_guard lock(mutex);
      ready.push_back(i);
      woken.notify_one();
    }));

  std::vector<std::string> texts(kStreams);
  for (std::set<size_t> ended; ended.size() < kStreams;) {
    std::unique_lock lock(mutex);
    woken.wait(lock, [&] { return !ready.empty(); });
    const std::vector<size_t> taken = std::exchange(ready, {});
    lock.unlock();
    for (const size_t i : taken)
      while (const ingot_event *event = ended.contains(i) ? nullptr : streams[i].tryNext())
        if (api::isLast(*event))
          ended.insert(i);
        else
          texts[i] += api::view(event->text);
  }
  EXPECT_THAT(texts, testing::Each("ababab"));
}

TEST_F(ApiTest, HandlesCloseInAnyOrder) {
  std::optional<api::Engine> loaded(std::in_place, api::Plan(toy.write()), options);
  std::vector<api::Stream> streams;
  streams.reserve(100);
  for (int i = 0; i < 100; ++i)
    streams.push_back(loaded->submit(saying({A, B}, 30)));
  loaded.reset();
  for (api::Stream &stream : streams) {
    const Outcome outcome = readToEnd(stream);
    EXPECT_EQ(outcome.last.finish,
              outcome.text.size() == 30 ? INGOT_FINISH_MAX_TOKENS : INGOT_FINISH_CANCELLED);
  }
}

TEST_F(ApiTest, TwoPlansLiveInOneProcess) {
  api::Stream first = engine().submit(saying({A, B, Eos}, 9));
  toy.metadata.model->end_of_text_ids = {B};
  api::Engine other(api::Plan(toy.write()), options);
  api::Stream second = other.submit(saying({A, B, Eos}, 9));
  EXPECT_EQ(readToEnd(second).text, "a");
  EXPECT_EQ(readToEnd(first).text, "ab");
}

TEST_F(ApiTest, ThreadsThatSubmitAndLeaveOnASmallPoolGetTheAnswersTheyWouldAlone) {
  constexpr int kKinds = 16;
  options.kv_tokens = 48;
  const auto requestOf = [](int kind) {
    return api::Request{.prompt = std::string(1 + kind, 'a'),
                        .temperature = 5,
                        .seed = kind,
                        .maxTokens = 20,
                        .stop = {"{}"}};
  };
  std::vector<Outcome> alone(kKinds);
  for (int kind = 0; kind < kKinds; ++kind)
    alone[kind] = answer(requestOf(kind));

  std::vector<std::jthread> threads(8);
  for (size_t seed = 0; seed < threads.size(); ++seed)
    threads[seed] = std::jthread([&, seed] {
      std::mt19937 random(seed);
      for (int round = 0; round < 40; ++round) {
        const int kind = static_cast<int>(random() % kKinds);
        api::Stream stream = engine().submit(requestOf(kind));
        if (random() % 3 == 0) {
          stream.next();
          continue;
        }
        const Outcome outcome = readToEnd(stream);
        EXPECT_EQ(outcome.ids, alone[kind].ids);
        EXPECT_EQ(outcome.text, alone[kind].text);
      }
    });
  threads.clear();

  answer(saying({A}, 1));
  const ingot_stats stats = engine().stats();
  EXPECT_EQ(stats.requests_finished + stats.requests_cancelled, kKinds + 8 * 40 + 1);
  EXPECT_EQ(stats.requests_running + stats.requests_waiting + stats.kv_pages_used, 0);
}

} // namespace
} // namespace ingot::test
