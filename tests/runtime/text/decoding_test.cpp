#include "runtime/text/tokenizer.h"

#include "tests/runtime/text/fixtures.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace ingot::test {
namespace {

int32_t idOf(const std::string &spelling) {
  return baseFiles("marked").at("/tokenizer.json/model/vocab"_json_pointer).at(spelling);
}

TEST(StreamDecoder, HoldsACharacterBackUntilItIsWhole) {
  const LoadedCase loaded("gpt2");
  const Ids ids = loaded.tokenizer.encode("\u20ac", false);
  ASSERT_EQ(ids.size(), 3U);
  StreamDecoder decoder(loaded.tokenizer, true);
  EXPECT_EQ(decoder.push(ids[0]), "");
  EXPECT_EQ(decoder.push(loaded.tokenizer.encode("<s>", false).at(0)), "");
  EXPECT_EQ(decoder.push(ids[1]), "");
  EXPECT_EQ(decoder.push(ids[2]), "\u20ac");
  EXPECT_EQ(decoder.push(ids[0]), "");
  EXPECT_EQ(decoder.finish(), "\ufffd");
  EXPECT_EQ(decoder.finish(), "");
}

TEST(StreamDecoder, GivesValidPartsThatJoinToTheRepairedBytes) {
  const LoadedCase loaded("gpt2");
  const auto id = rc::gen::resize(100, rc::gen::inRange(-1, loaded.tokenizer.size() + 1));
  EXPECT_TRUE(rc::check([&] {
    StreamDecoder decoder(loaded.tokenizer, false);
    std::string bytes;
    std::string joined;
    for (const int32_t next : *rc::gen::container<Ids>(id)) {
      const std::string part = decoder.push(next);
      RC_ASSERT(isUtf8(part));
      joined += part;
      bytes += loaded.tokenizer.tokenBytes(next);
    }
    joined += decoder.finish();
    RC_ASSERT(Json(joined).dump() ==
              Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
  }));
}

TEST(StreamDecoder, KeepsTheSpaceThatOpensAContinuation) {
  for (const char *name : {"llama2", "mistral", "metaspace_always", "model_llama", "model_phi3"}) {
    SCOPED_TRACE(name);
    const LoadedCase loaded(name);
    const Ids ids = loaded.tokenizer.encode("the door", true);
    EXPECT_EQ(loaded.tokenizer.decode(ids, true), "the door");
    EXPECT_EQ(loaded.tokenizer.decode(ids, true, TextPosition::Continuation), " the door");
  }
}

TEST(StreamDecoder, StripsAgainInEachNewStream) {
  const LoadedCase loaded("llama2");
  StreamDecoder decoder(loaded.tokenizer, true);
  for (int stream = 0; stream < 2; ++stream) {
    EXPECT_EQ(decoder.push(idOf("\u2581")), "");
    EXPECT_EQ(decoder.push(idOf("\u2581")), " ");
    EXPECT_EQ(decoder.finish(), "");
  }
}

TEST(StreamDecoder, KeepsWholeCharactersAmongBrokenFallbackBytes) {
  const LoadedCase loaded("llama2");
  StreamDecoder decoder(loaded.tokenizer, true);
  EXPECT_EQ(decoder.push(idOf("<0x0A>")), "\n");
  EXPECT_EQ(decoder.push(idOf("<0xE2>")), "");
  EXPECT_EQ(decoder.push(idOf("<0x82>")), "");
  EXPECT_EQ(decoder.finish(), "\ufffd\ufffd");
}

TEST(StreamDecoder, GivesValidPartsThatJoinToTheWholeInEveryStyle) {
  for (const char *name : {"llama2", "gemma", "metaspace_older", "first_after_split", "llama3"}) {
    const LoadedCase loaded(name);
    const Tokenizer &tokenizer = loaded.tokenizer;
    const auto id = rc::gen::resize(100, rc::gen::inRange(-1, tokenizer.size() + 1));
    EXPECT_TRUE(rc::check(name, [&](bool skipSpecial, bool continues) {
      const TextPosition position = continues ? TextPosition::Continuation : TextPosition::Start;
      const Ids ids = *rc::gen::container<Ids>(id);
      StreamDecoder decoder(tokenizer, skipSpecial, position);
      std::string joined;
      for (const int32_t next : ids) {
        const std::string part = decoder.push(next);
        RC_ASSERT(isUtf8(part));
        joined += part;
      }
      RC_ASSERT(joined + decoder.finish() == tokenizer.decode(ids, skipSpecial, position));
    }));
  }
}

TEST(TokenBytes, JoinToTheTextOfAContinuation) {
  const std::string text = "the  door\n\u20ac \U0001f525";
  for (const char *name : {"llama2", "metaspace_older", "model_llama", "model_mistral"}) {
    const LoadedCase loaded(name);
    std::string joined;
    for (const int32_t id : loaded.tokenizer.encode(text, false))
      joined += loaded.tokenizer.tokenBytes(id);
    EXPECT_EQ(joined, " " + text) << name;
  }
  EXPECT_EQ(LoadedCase("gemma").tokenizer.tokenBytes(idOf("<0xE2>")), "\xe2");
}

} // namespace
} // namespace ingot::test
