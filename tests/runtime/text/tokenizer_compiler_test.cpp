#include "runtime/text/tokenizer_compiler.h"

#include "tests/runtime/text/fixtures.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_folder.h"

namespace ingot::test {
namespace {

/// `patch` is over tokenizer.json.
void expectRefused(const std::string &patch, const std::string &message) {
  const Json files = {{"tokenizer.json", Json::parse(patch)}};
  EXPECT_THAT([&] { compilePatched(files); },
              testing::AllOf(isRefused(message), isRefused("--tokenizer none")));
}

TEST(TokenizerCompiler, GivesTheSameBytesEveryTime) {
  for (const char *name : {"added_tokens", "ignore_merges", "model_mistral", "vocab_qwen2"})
    EXPECT_EQ(compileCase(fixtureCase(name)), compileCase(fixtureCase(name)));
}

TEST(TokenizerCompiler, RefusesAMissingOrCutFile) {
  const ScratchFolder folder;
  const auto compile = [&] { compileTokenizer(folder.path()); };
  EXPECT_THAT(compile, isRefused("no tokenizer.json, tokenizer.model, or vocab.json with "
                                 "merges.txt. Use --tokenizer DIR"));
  folder.write("tokenizer.json", R"({"model": {"vo)");
  EXPECT_THAT(compile, isRefused("tokenizer.json is not valid JSON"));
}

TEST(TokenizerCompiler, NamesAnUnsupportedComponent) {
  expectRefused(R"({"model": {"type": "Unigram"}})", R"(tokenizer.json: model.type is "Unigram")");
  expectRefused(R"({"model": {"dropout": 0.5}})", "model.dropout is 0.5");
  expectRefused(R"({"model": {"end_of_word_suffix": "</w>"}})", R"(suffix is "</w>")");
  expectRefused(R"({"normalizer": {"type": "Sequence", "normalizers": [{"type": "Nmt"}]}})",
                R"(normalizer.normalizers[0].type is "Nmt", but Ingot supports only NFC, NFD)");
  expectRefused(R"({"pre_tokenizer": {"type": "Whitespace"}})", R"(type is "Whitespace")");
  expectRefused(R"({"post_processor": {"type": "BertProcessing"}})", R"("BertProcessing")");
  expectRefused(R"({"decoder": {"type": "CTC"}})", R"(decoder.type is "CTC")");
  expectRefused(R"({"decoder": {"type": "Strip"}})", "Ingot supports only this order");
  expectRefused(R"({"decoder": {"type": "Replace", "pattern": {"Regex": "a"}}})", "only a String");
  expectRefused(R"({"decoder": {"type": "Sequence", "decoders": [{"type": "Fuse"},
                      {"type": "Strip", "content": " ", "start": 0, "stop": 1}]}})",
                "decoder.decoders[1].stop is 1");
  expectRefused(R"({"decoder": null})", "decoder is missing");
}

TEST(TokenizerCompiler, ReadsMetaspaceWithOnlyAddPrefixSpaceFalse) {
  Json patch;
  const Json stage = {
      {"type", "Metaspace"}, {"replacement", "\u2581"}, {"add_prefix_space", false}};
  patch["tokenizer.json"] = {{"pre_tokenizer", stage}, {"decoder", stage}};
  EXPECT_EQ(compilePatched(patch, "marked"), compileCase(fixtureCase("metaspace_never")));
}

TEST(TokenizerCompiler, NamesAnInconsistency) {
  expectRefused(R"({"pre_tokenizer": {"type": "Metaspace", "replacement": "ab"}})",
                "one character");
  expectRefused(
      R"({"pre_tokenizer": {"type": "Metaspace", "replacement": "_", "prepend_scheme": "first"}})",
      "but add_prefix_space is false");
  expectRefused(R"({"model": {"vocab": {"new": 5}}})", "another token has that id");
  expectRefused(R"({"model": {"vocab": {"new": 4000000000}}})", "model.vocab.new is 4000000000");
  expectRefused(R"({"model": {"merges": ["a b c"]}})", "must be two tokens");
  expectRefused(R"({"model": {"merges": [["~", "~"]]}})", R"("~~" is not in the vocabulary)");
  expectRefused(R"({"model": {"vocab": {"~": null}, "unk_token": "<?>"}})", R"(token is "<?>")");
  expectRefused(R"({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "(a"},
                                      "behavior": "Isolated"}})",
                "pre_tokenizer.pattern.Regex is \"(a\"");
  expectRefused(R"({"post_processor": {"type": "TemplateProcessing", "single": []}})",
                "must hold the text exactly once");
  expectRefused(R"({"post_processor": {"type": "TemplateProcessing",
                      "single": [{"SpecialToken": {"id": "x"}}],
                      "special_tokens": {"x": {"ids": [9999]}}}})",
                "special_tokens.x.ids[0] is 9999, but no token has that id");
  expectRefused(R"({"normalizer": {"type": "NFKC"}, "added_tokens": [
                      {"id": 438, "content": "\ufb01x"}, {"id": 439, "content": "f\u2170x"}]})",
                "the same text once normalized");
}

/// Every value of a patch, and the first elements of its arrays.
void collectPlaces(const Json &value, const Json::json_pointer &place,
                   std::vector<Json::json_pointer> &places) {
  places.push_back(place);
  if (value.is_object())
    for (const auto &[key, member] : value.items())
      collectPlaces(member, place / key, places);
  if (value.is_array())
    for (size_t i = 0; i < std::min<size_t>(value.size(), 2); ++i)
      collectPlaces(value[i], place / i, places);
}

TEST(TokenizerCompiler, RefusesOrCompilesWhateverTypeAValueHas) {
  size_t refused = 0;
  for (const char *name :
       {"literal", "template", "added_tokens", "fused_unknown", "config_tokens", "legacy_files",
        "llama2", "metaspace_older", "model_phi3", "vocab_options"}) {
    const Json &original = fixtureCase(name).at("patch");
    std::vector<Json::json_pointer> places;
    collectPlaces(original, Json::json_pointer(), places);
    for (const Json::json_pointer &place : std::span(places).subspan(1)) {
      for (const Json &value : Json::parse(R"([null, -1, "", [[]], {"a": 1.5}])")) {
        Json patch = original;
        patch[place] = value;
        try {
          compilePatched(patch, fixtureCase(name).at("base"));
        } catch (const Error &error) {
          EXPECT_THAT(error.what(), testing::HasSubstr(".json")) << place.to_string();
          EXPECT_EQ(error.kind(), ErrorKind::Refused);
          ++refused;
        }
      }
    }
  }
  EXPECT_GT(refused, 0U);
}

} // namespace
} // namespace ingot::test
