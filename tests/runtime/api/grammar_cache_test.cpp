#include "runtime/api/grammar_cache.h"

#include "runtime/api/boundary.h"
#include "runtime/text/tokenizer.h"
#include "runtime/text/tokenizer_compiler.h"

#include <gtest/gtest.h>

#include <set>

namespace ingot::capi {
namespace {

using grammar::Pattern;

Pattern listOf(int items) {
  return Pattern::json(fmt::format(R"({{"type": "array", "minItems": {}}})", items), "the schema");
}

class GrammarCacheTest : public testing::Test {
protected:
  std::vector<uint8_t> buffer = compileTokenizer("tests/fixtures/models/llama");
  Tokenizer tokenizer{buffer};
};

TEST_F(GrammarCacheTest, SharesAGrammarWhileItIsInUse) {
  const GrammarCache cache(tokenizer);
  const auto first = cache.get(listOf(1));
  EXPECT_NE(cache.get(listOf(2)), first);
  EXPECT_EQ(cache.get(listOf(1)), first);
}

TEST_F(GrammarCacheTest, KeepsOnlyTheLatestOfThoseThatAreNot) {
  const GrammarCache cache(tokenizer);
  const std::weak_ptr first = cache.get(listOf(1));
  EXPECT_FALSE(first.expired());
  cache.get(listOf(2));
  EXPECT_TRUE(first.expired());
}

TEST_F(GrammarCacheTest, TellsLikePatternsApart) {
  const GrammarCache cache(tokenizer);
  const Pattern one = Pattern::literal("1");
  const Pattern two = Pattern::literal("2");
  const std::vector patterns = {Pattern::literal("{}"),
                                Pattern::json("{}", "the schema"),
                                Pattern::sequence({one, two}),
                                Pattern::sequence({two, one}),
                                Pattern::choice({one, two}),
                                Pattern::choice({Pattern::sequence({one}), two}),
                                Pattern::choice({Pattern::sequence({one, two})}),
                                Pattern::repetition(one, 0, 1),
                                Pattern::repetition(one, 1, 1),
                                Pattern::repetition(one, 0, std::nullopt)};
  std::set<std::shared_ptr<const grammar::Grammar>> grammars;
  for (const Pattern &pattern : patterns)
    grammars.insert(cache.get(pattern));
  EXPECT_EQ(grammars.size(), patterns.size());
}

TEST_F(GrammarCacheTest, TurnsNewOnesAwayUntilThereIsRoom) {
  const GrammarCache cache(tokenizer, /*mostBytes=*/256 << 10);
  const auto small = cache.get(listOf(1));
  auto large = cache.get(listOf(2000));
  EXPECT_THROW(cache.get(listOf(2)), QueueFull);
  EXPECT_EQ(cache.get(listOf(1)), small);
  large.reset();
  EXPECT_NO_THROW(cache.get(listOf(2)));
}

} // namespace
} // namespace ingot::capi
