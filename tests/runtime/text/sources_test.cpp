#include "runtime/text/tokenizer_compiler.h"

#include "tests/runtime/text/fixtures.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_folder.h"

namespace ingot::test {
namespace {

using testing::ElementsAre;

/// `model` is in hexadecimal.
std::vector<uint8_t> compileModel(const std::string &model) {
  return compilePatched(
      {{"tokenizer.model", model}, {"tokenizer_config.json", {{"add_bos_token", true}}}},
      "squeezed");
}

std::string wholeModel() { return baseFiles("squeezed").at("tokenizer.model"); }

std::vector<uint8_t> compileMerges(const Json &merges) {
  return compilePatched({{"merges.txt", merges}}, "vocab");
}

Ids endIds(const char *patch, const std::string &base) {
  const std::vector<uint8_t> buffer = compilePatched(Json::parse(patch), base);
  const std::span<const int32_t> ids = Tokenizer(buffer).endOfTextIds();
  return {ids.begin(), ids.end()};
}

TEST(VocabularyFile, IsTheBestThatTheFolderHas) {
  const ScratchFolder folder;
  EXPECT_EQ(findVocabularyFile(folder.path()), std::nullopt);
  for (const char *name : {"vocab.json", "tokenizer.model", "tokenizer.json"}) {
    const std::filesystem::path path = folder.write(name, "");
    EXPECT_EQ(findVocabularyFile(folder.path()), path);
  }
}

// A message that is appended to a protocol buffer is merged into it.
TEST(SentencePiece, NamesWhatItDoesNotSupport) {
  const auto appending = [](const char *tail) {
    return [tail] { compileModel(wholeModel() + tail); };
  };
  EXPECT_THAT(appending("12021801"), isRefused("trainer_spec.model_type is UNIGRAM"));
  EXPECT_THAT(appending("1203c00101"), isRefused("treat_whitespace_as_suffix is true"));
  EXPECT_THAT(appending("1a090a046e666b63120100"), isRefused(R"(normalizer_spec.name is "nfkc")"));
  EXPECT_THAT(appending("0a050a033c733e"), isRefused(R"(are both "<s>")"));
  EXPECT_THAT(appending("0a030a01ff"), isRefused("bytes of UTF-8"));
  EXPECT_THAT(appending("0a080a017e150000c07f"), isRefused("is not a number"));
  EXPECT_THAT([] { compileModel("49513d3d20300a49673d3d20310a"); }, isRefused("tiktoken"));
}

TEST(SentencePiece, RefusesAFileThatIsCutAnywhere) {
  const std::string model = wholeModel();
  for (size_t size = 0; size < model.size(); size += 2 * 3)
    EXPECT_THAT([&] { compileModel(model.substr(0, size)); },
                isRefused("tokenizer.model is not a whole"));
}

TEST(SentencePiece, RefusesOrCompilesWithAnyByteDamaged) {
  size_t refused = 0;
  const std::string whole = wholeModel();
  for (size_t at = 0; at < whole.size(); at += 7) {
    std::string model = whole;
    model[at] = model[at] == 'f' ? '0' : 'f';
    try {
      const std::vector<uint8_t> buffer = compileModel(model);
      const Tokenizer tokenizer(buffer);
      EXPECT_TRUE(isUtf8(tokenizer.decode(tokenizer.encode("the kiln \u20ac", true), false)));
    } catch (const Error &error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("tokenizer.model"));
      ++refused;
    }
  }
  EXPECT_GT(refused, 0U);
}

TEST(SentencePiece, WarnsWhenNothingAsksForBos) {
  testing::internal::CaptureStderr();
  compilePatched(Json::object(), "llama");
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::HasSubstr("does not set add_bos_token"));
}

TEST(MergesFile, MayComeFromAWindowsEditor) {
  const std::string plain = baseFiles("vocab").at("merges.txt");
  std::string saved = "\xef\xbb\xbf";
  for (const char byte : plain)
    saved += byte == '\n' ? std::string(" \r\n") : std::string(1, byte);
  EXPECT_EQ(compileMerges(saved + "\r\n"), compileMerges(plain));
  const size_t second = plain.find('\n') + 1;
  EXPECT_EQ(compileMerges(plain.substr(second, plain.size() - second - 1)), compileMerges(plain));
}

TEST(MergesFile, NamesTheLineAtFault) {
  EXPECT_THAT([] { compileMerges("#version: 0.2\n~ ~\n"); },
              isRefused(R"(merges.txt: line 2 is "~ ~", but "~~" is not in the vocabulary)"));
  EXPECT_THAT([] { compileMerges("a b c"); }, isRefused("must be two tokens"));
  EXPECT_THAT([] { compileMerges(""); }, isRefused("merges.txt holds no merges"));
  EXPECT_THAT([] { compileMerges(nullptr); }, isRefused("merges.txt does not exist"));
}

TEST(MergesFile, NeedsAClassWhosePipelineIsKnown) {
  const Json patch =
      Json::parse(R"({"tokenizer_config.json": {"tokenizer_class": "CLIPTokenizer"}})");
  EXPECT_THAT([&] { compilePatched(patch, "vocab"); },
              isRefused(R"(tokenizer_class is "CLIPTokenizer")"));
}

TEST(EndOfText, ComesFromEachFileOfTheTokenizer) {
  EXPECT_THAT(endIds("{}", "bytes"), ElementsAre());
  EXPECT_THAT(endIds(R"({"tokenizer_config.json": {"eos_token": "</s>"}})", "bytes"),
              ElementsAre(1));
  EXPECT_THAT(endIds(R"({"tokenizer_config.json": {"eos_token": "</s>"},
                         "special_tokens_map.json": {"eos_token": {"content": "<s>"}}})",
                     "bytes"),
              ElementsAre(0, 1));
  EXPECT_THAT(endIds(R"({"tokenizer_config.json": {"add_bos_token": true, "eos_token": "[INST]"}})",
                     "llama"),
              ElementsAre(2, 3));
}

TEST(EndOfText, IncludesTheMarkerWithWhichTheTemplateClosesATurn) {
  EXPECT_THAT(endIds(R"({"tokenizer_config.json": {"add_bos_token": true}})", "gemma"),
              ElementsAre(1));
  EXPECT_THAT(endIds(R"({"tokenizer_config.json": {"add_bos_token": true,
                           "chat_template": "{{ text }}<end_of_turn><|im_end|>"}})",
                     "gemma"),
              ElementsAre(1, 4));
  EXPECT_THAT(endIds(R"({"tokenizer_config.json": {"add_bos_token": true},
                         "chat_template.jinja": "{{ text }}<end_of_turn>"})",
                     "gemma"),
              ElementsAre(1, 4));
}

} // namespace
} // namespace ingot::test
