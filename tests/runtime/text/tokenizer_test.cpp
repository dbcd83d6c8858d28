#include "runtime/text/tokenizer.h"

#include "runtime/text/tokenizer_generated.h"
#include "tests/runtime/text/fixtures.h"
#include "tests/support/errors.h"

#include <rapidcheck.h>

#include <algorithm>
#include <future>

namespace ingot::test {
namespace {

std::vector<std::string> texts() { return fixtures().front().at("texts"); }

TEST(Tokenizer, GivesTheRecordedIdsAndText) {
  const std::vector<std::string> inputs = texts();
  for (const Json &fixture : std::span(fixtures()).subspan(1)) {
    SCOPED_TRACE(fixture.at("name"));
    const std::vector<uint8_t> buffer = compileCase(fixture);
    const Tokenizer tokenizer(buffer);
    EXPECT_EQ(tokenizer.size(), fixture.at("size").get<int32_t>());
    for (size_t i = 0; i < inputs.size(); ++i)
      EXPECT_EQ(tokenizer.encode(inputs[i], false), fixture.at("ids").at(i).get<Ids>())
          << describe(inputs[i]);
    EXPECT_EQ(tokenizer.encode("a", true), fixture.at("wrapped_a").get<Ids>());
    for (const Json &decoding : fixture.at("decodings")) {
      const Ids ids = decoding.at(0);
      EXPECT_EQ(tokenizer.decode(ids, false), decoding.at(1).get<std::string>());
      EXPECT_EQ(tokenizer.decode(ids, true), decoding.at(2).get<std::string>());
    }
  }
}

TEST(Tokenizer, KnowsWhichIdsHaveTokens) {
  const LoadedCase loaded("missing_bytes");
  const Tokenizer &tokenizer = loaded.tokenizer;
  const Json &vocabulary = baseFiles("bytes").at("/tokenizer.json/model/vocab"_json_pointer);
  for (const int32_t id : {-1, vocabulary.at("q").get<int32_t>(), tokenizer.size()}) {
    EXPECT_FALSE(tokenizer.hasToken(id));
    EXPECT_EQ(tokenizer.tokenBytes(id), "");
  }
  EXPECT_TRUE(tokenizer.hasToken(tokenizer.size() - 1));
  EXPECT_TRUE(tokenizer.isSpecial(vocabulary.at("<s>")));
  EXPECT_FALSE(tokenizer.isSpecial(vocabulary.at("a")));
}

TEST(Tokenizer, RoundTripsValidTextAndRefusesTheRest) {
  const LoadedCase loaded("gpt2");
  const auto byte = rc::gen::elementOf(
      std::string("a 1\n\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xdf\xe0\xe1\xed\xf0\xf4\xf5"));
  EXPECT_TRUE(rc::check([&] {
    // Most random bytes are invalid, so try every short window of them.
    const auto bytes = *rc::gen::container<std::string>(byte);
    for (size_t start = 0; start < bytes.size(); ++start) {
      for (size_t size = 1; size <= 4; ++size) {
        const std::string text = bytes.substr(start, size);
        if (isUtf8(text))
          RC_ASSERT(loaded.tokenizer.decode(loaded.tokenizer.encode(text, false), false) == text);
        else
          RC_ASSERT_THROWS_AS(loaded.tokenizer.encode(text, false), Error);
      }
    }
  }));
  EXPECT_THAT([&] { loaded.tokenizer.encode("caf\xe9!", false); },
              isRefused("not valid UTF-8: it has byte 0xe9 at offset 3"));
}

TEST(Tokenizer, ServesSeveralThreads) {
  const LoadedCase loaded("added_tokens");
  const auto encodeAll = [&] {
    std::vector<Ids> all;
    for (const std::string &text : texts())
      all.push_back(loaded.tokenizer.encode(text, false));
    return all;
  };
  std::array<std::future<std::vector<Ids>>, 4> results;
  for (auto &result : results)
    result = std::async(std::launch::async, encodeAll);
  for (auto &result : results)
    EXPECT_EQ(result.get(), fixtureCase("added_tokens").at("ids").get<std::vector<Ids>>());
}

TEST(Tokenizer, RefusesACutBuffer) {
  const LoadedCase loaded("gpt2");
  for (const size_t size : {size_t{0}, size_t{7}, loaded.buffer.size() / 2})
    EXPECT_THAT([&] { Tokenizer(Bytes(loaded.buffer).first(size)); }, isRefused("is damaged"));
}

std::vector<uint8_t> rewritten(Bytes buffer, void (*change)(fb::text::TokenizerT &)) {
  const auto content = fb::text::UnPackTokenizer(buffer.data());
  change(*content);
  flatbuffers::FlatBufferBuilder builder;
  fb::text::FinishTokenizerBuffer(builder, fb::text::CreateTokenizer(builder, content.get()));
  return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
}

TEST(Tokenizer, ReadsABufferOfVersion1) {
  const std::vector<uint8_t> buffer =
      rewritten(LoadedCase("gpt2").buffer, [](fb::text::TokenizerT &t) {
        t.min_reader_version = 1;
        t.decoding.reset();
      });
  const Tokenizer tokenizer(buffer);
  EXPECT_EQ(tokenizer.decode(tokenizer.encode(" a kiln", true), false), " a kiln");
  EXPECT_TRUE(tokenizer.endOfTextIds().empty());
}

TEST(Tokenizer, RefusesEachBadIndex) {
  using namespace fb::text;
  const LoadedCase loaded("added_tokens");
  const auto expectRefused = [&](const char *message, void (*damage)(TokenizerT &)) {
    const std::vector<uint8_t> buffer = rewritten(loaded.buffer, damage);
    EXPECT_THAT([&] { ingot::Tokenizer{buffer}; }, isRefused(message));
  };
  expectRefused("has version 3", [](TokenizerT &t) { t.min_reader_version = 3; });
  expectRefused("outside the pool", [](TokenizerT &t) { t.pool.pop_back(); });
  expectRefused("outside the pool", [](TokenizerT &t) { t.bpe->whole_words = {{{~0U, 2}, 0}}; });
  expectRefused("has no token", [](TokenizerT &t) { t.prefix_ids = {-1}; });
  expectRefused("has no token", [](TokenizerT &t) { t.bpe->merges[0] = {5, 0, 9999}; });
  expectRefused("has no token", [](TokenizerT &t) { t.bpe->characters[0] = {'!', 9999}; });
  expectRefused("has no token", [](TokenizerT &t) { t.bpe->unknown_id = 9999; });
  expectRefused("index of merges", [](TokenizerT &t) { t.bpe->merge_starts[3] = 9999; });
  expectRefused("out of order", [](TokenizerT &t) { std::ranges::reverse(t.raw_added_tokens); });
  expectRefused("does not compile", [](TokenizerT &t) { t.pre_tokenizers[0]->pattern = "("; });
  expectRefused("has no token", [](TokenizerT &t) { t.bpe->fallback_bytes = {{0, 9999}}; });
  expectRefused("has no token", [](TokenizerT &t) { t.end_of_text_ids = {9999}; });
  expectRefused("does not match", [](TokenizerT &t) { t.decoding->opening_bytes = {{0, 0}}; });
  expectRefused("not UTF-8", [](TokenizerT &t) { t.normalizers[0]->content = "\xff"; });
  expectRefused("not one character",
                [](TokenizerT &t) { t.pre_tokenizers[0]->kind = PreTokenizerKind::MarkSpaces; });
}

class DamagedTokenizer : public testing::TestWithParam<const char *> {};
INSTANTIATE_TEST_SUITE_P(Styles, DamagedTokenizer,
                         testing::Values("added_tokens", "phi3", "metaspace_older"));

TEST_P(DamagedTokenizer, IsRefusedOrStillGivesValidResults) {
  const LoadedCase loaded(GetParam());
  const std::vector<std::string> inputs = texts();
  const std::string text = inputs.at(2) + inputs.at(6) + inputs.at(10);
  size_t refused = 0;
  for (size_t at = 0; at < loaded.buffer.size(); ++at) {
    std::vector<uint8_t> buffer = loaded.buffer;
    buffer[at] ^= 1U << (at % 7);
    try {
      const Tokenizer tokenizer(buffer);
      const Ids ids = tokenizer.encode(text, true);
      ASSERT_TRUE(std::ranges::all_of(ids, [&](int32_t id) { return tokenizer.hasToken(id); }));
      ASSERT_TRUE(isUtf8(tokenizer.decode(ids, false)));
    } catch (const Error &error) {
      ASSERT_EQ(error.kind(), ErrorKind::Refused);
      ++refused;
    }
  }
  EXPECT_GT(refused, 0U);
}

} // namespace
} // namespace ingot::test
