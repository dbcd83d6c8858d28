#include "runtime/text/bpe.h"
#include "runtime/text/merge_queue.h"
#include "tests/runtime/text/fixtures.h"
#include "tests/support/errors.h"

#include <rapidcheck.h>

#include <set>

namespace ingot::test {
namespace {

using text::MergeQueue;

TEST(MergeQueue, PopsInTheOrderOfASortedSet) {
  // Ranks 2048 apart share a slot.
  const auto rank = rc::gen::element(0U, 1U, 2U, 2048U, 2049U);
  EXPECT_TRUE(rc::check([&](const std::vector<uint8_t> &actions) {
    MergeQueue queue;
    std::multiset<MergeQueue::Candidate> expected;
    const auto popBoth = [&] {
      RC_ASSERT((queue.pop() == *expected.begin()));
      expected.erase(expected.begin());
    };
    for (const uint8_t action : actions) {
      if (action % 3 == 0 && !expected.empty())
        popBoth();
      else
        queue.push(*expected.insert({*rank, action}));
    }
    while (!expected.empty())
      popBoth();
    RC_ASSERT(queue.empty());
  }));
}

// Each merge queues at most two more, so the time is linear if the heap does not grow with the
// word.
TEST(BpeEncoder, KeepsItsHeapSmallHoweverOftenAWordRepeats) {
  for (const char *name : {"gpt2", "llama2", "model_llama", "model_mistral"}) {
    const LoadedCase loaded(name);
    const fb::text::Tokenizer &root = *fb::text::GetTokenizer(loaded.buffer.data());
    const text::BpeModel model(*root.bpe(), text::TokenTable(root));
    for (const char *unit : {"a", "\u2581", "\u0120", "-", "door"}) {
      text::BpeEncoder encoder(model);
      Ids ids;
      encoder.encode(repeated(unit, 1 << 16), ids);
      EXPECT_LE(encoder.queue().peakRuns(), 16U) << name << " " << unit;
    }
  }
}

// Quadratic work on any of these would take hours.
TEST(Tokenizer, TakesAMegabyteOfOneThing) {
  for (const char *name :
       {"gpt2", "llama3", "phi4_mini", "llama2", "gemma", "metaspace_older", "model_mistral"}) {
    const LoadedCase loaded(name);
    for (const char *unit : {"a", " ", "7"}) {
      const std::string text = "x" + repeated(unit, 1 << 20) + "x";
      EXPECT_TRUE(loaded.tokenizer.decode(loaded.tokenizer.encode(text, false), false) == text)
          << name << " " << unit;
    }
  }
  const LoadedCase squeezed("model_squeezed");
  EXPECT_EQ(squeezed.tokenizer.encode("a" + repeated(" ", 1 << 20) + "a", false),
            squeezed.tokenizer.encode("a a", false));
}

TEST(Tokenizer, SortsAMegabyteOfMarks) {
  const LoadedCase loaded("NFD");
  const size_t pairs = 1 << 18;
  const Ids marks = loaded.tokenizer.encode(repeated("\u0307\u0323", pairs), false);
  EXPECT_TRUE(loaded.tokenizer.decode(marks, false) ==
              repeated("\u0323", pairs) + repeated("\u0307", pairs));
}

TEST(Tokenizer, RefusesTextOnWhichAPatternExplodes) {
  const std::vector<uint8_t> buffer = compilePatched(Json::parse(R"({"tokenizer.json":
    {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [
      {"type": "Split", "pattern": {"Regex": "(a|aa)+\\1\\d"}, "behavior": "Isolated"},
      {"type": "ByteLevel"}]}}})"));
  EXPECT_THAT([&] { Tokenizer(buffer).encode(repeated("a", 80), false); }, isRefused("gave up"));
}

TEST(Tokenizer, RefusesTextThatANormalizerMultiplies) {
  const Json doubling =
      Json::parse(R"({"type": "Replace", "pattern": {"String": "a"}, "content": "aa"})");
  Json patch;
  patch["tokenizer.json"]["normalizer"] = {{"type", "Sequence"},
                                           {"normalizers", Json(60, doubling)}};
  const std::vector<uint8_t> buffer = compilePatched(patch);
  EXPECT_THAT([&] { Tokenizer(buffer).encode("a", false); }, isRefused("makes this text longer"));
}

} // namespace
} // namespace ingot::test
