#include "tests/compiler/families/model_fixture.h"

namespace ingot::test {
namespace {

using testing::HasSubstr;

class FamilyDetails : public ModelFixture {
protected:
  void expectRefusals(const std::string &recordName, const Refusals &refusals) {
    load(recordName);
    for (const auto &[patch, message] : refusals)
      EXPECT_THAT(building(patch), isRefused(message));
  }

  void renameTensors(const std::string &from, const std::string &to) {
    for (const auto &[name, tensor] : std::exchange(tensors, {}))
      tensors[name.starts_with(from) ? to + name.substr(from.size()) : name] = tensor;
  }
};

TEST_F(FamilyDetails, LongRopeNeedsNoFactorAndNoInnerLength) {
  load("longrope-v4");
  const spec::Model model = build();
  const spec::Model older = build(R"({"rope_scaling": {"type": "su"}})");
  EXPECT_EQ(attentionOf(older).rope->variants, attentionOf(model).rope->variants);
  EXPECT_EQ(older.longRopeAfter, 4096);
}

TEST_F(FamilyDetails, LongFactorsThatCanChangeNothingAreLeftOut) {
  load("longrope-v4");
  const std::vector<float> shortOnes = attentionOf(build()).rope->variants[0].frequencies;
  const auto expectOnlyShortOnes = [&](const spec::Model &model) {
    ASSERT_EQ(attentionOf(model).rope->variants.size(), 1U);
    EXPECT_EQ(attentionOf(model).rope->variants[0].frequencies, shortOnes);
    EXPECT_EQ(model.longRopeAfter, 0);
  };
  expectOnlyShortOnes(build(R"({"max_position_embeddings": 4096})"));
  config["rope_scaling"]["long_factor"] = config["rope_scaling"]["short_factor"];
  expectOnlyShortOnes(build());
}

TEST_F(FamilyDetails, YarnExtendsAContextThatWasLeftAsItWas) {
  load("qwen2-windows");
  const spec::Model model = build(R"({"sliding_window": 32768, "rope_scaling":
      {"type": "yarn", "factor": 4, "original_max_position_embeddings": 32768}})");
  EXPECT_EQ(model.maxContext, 131072);
  EXPECT_EQ(attentionOf(model, 1).window, 32768);
}

TEST_F(FamilyDetails, FindsGemma3sTextModelUnderEitherSpelling) {
  load("gemma3-multimodal");
  const spec::Model newer = build();
  EXPECT_EQ(newer.tokenEmbedding.tensor, "model.language_model.embed_tokens.weight");
  renameTensors("model.language_model.", "language_model.model.");
  renameTensors("model.", "");
  tensors["language_model.lm_head.weight"] = zeros({11, 8});
  const spec::Model older = build();
  EXPECT_EQ(older.head.weight.tensor, "language_model.model.embed_tokens.weight");
  EXPECT_EQ(older.parameters, newer.parameters);
  EXPECT_TRUE(older.overflowsF16);
  EXPECT_EQ(build(R"({"tie_word_embeddings": false})").head.weight.tensor,
            "language_model.lm_head.weight");
}

TEST_F(FamilyDetails, ReadsOnlyTopLevelKeysOutsideTheTextConfig) {
  load("gemma3-multimodal");
  tensors.clear();
  const spec::Model model = build(R"({"hidden_size": 64, "torch_dtype": "bfloat16",
                                      "text_config": {"dtype": "float16", "novel": 1}})");
  EXPECT_EQ(model.tokenEmbedding.inputs, 8);
  EXPECT_EQ(model.tokenEmbedding.type, ScalarType::BF16);
  EXPECT_THAT(warnings, testing::AllOf(HasSubstr("no such key outside text_config"),
                                       HasSubstr(R"("text_config.novel" is 1)")));
  EXPECT_EQ(build(R"({"text_config": {"dtype": "float16"}})").tokenEmbedding.type, ScalarType::F16);
}

TEST_F(FamilyDetails, RefusesRopeThatItCannotHonour) {
  expectRefusals(
      "longrope-v4",
      {{R"({"rope_scaling": {"long_factor": [1, 2]}})",
        "rope_scaling.long_factor is [1,2], but must be a list of 6 positive numbers"},
       {R"({"rope_scaling": {"short_factor": null}})", "short_factor is missing"},
       {R"({"rope_scaling": {"short_factor": [1, 1, 1, 1, 1, 0]}})", "short_factor is [1,"},
       {R"({"rope_scaling": {"attention_factor": -1}})", "attention_factor is -1"},
       {R"({"original_max_position_embeddings": 1})", "rotations are not finite"},
       {R"({"partial_rotary_factor": 0.25})", "is 0.25, but RoPE must turn an even number"},
       {R"({"rope_scaling": {"partial_rotary_factor": 2}})", ".partial_rotary_factor is 2"}});
  expectRefusals("yarn-v4", {{R"({"rope_scaling": {"truncate": 1}})", "truncate is 1"},
                             {R"({"rope_scaling": {"beta_fast": "9"}})", "beta_fast is"},
                             {R"({"rope_theta": 1})", "not finite"}});
  expectRefusals("gptj", {{R"({"rotary_dim": 3})", "rotary_dim is 3, but RoPE turns dimensions in"},
                          {R"({"rotary_dim": 10})", "rotary_dim is 10"},
                          {R"({"rotary": false})", "rotary is false"}});
}

TEST_F(FamilyDetails, RefusesLayersThatSwitchToLongFactorsApart) {
  load("gemma3-v5");
  int64_t original = 100;
  for (const char *type : {"sliding_attention", "full_attention"})
    config["rope_parameters"][type] = {{"rope_type", "longrope"},
                                       {"short_factor", {1, 1, 1, 1}},
                                       {"long_factor", {2, 2, 2, 2}},
                                       {"original_max_position_embeddings", original++}};
  EXPECT_THAT(building(), isRefused("full_attention.original_max_position_embeddings is 101"));
}

TEST_F(FamilyDetails, RefusesWhatGemmaCannotHonour) {
  expectRefusals(
      "gemma2",
      {{R"({"layer_types": ["full_attention"]})",
        "a type for each layer, and num_hidden_layers is"},
       {R"({"layer_types": ["full_attention", "chunked_attention", "full_attention"]})",
        R"(layer 1 has the type "chunked_attention")"},
       {R"({"use_bidirectional_attention": true})", "use_bidirectional_attention is true"},
       {R"({"attn_logit_softcapping": 0})", "attn_logit_softcapping is 0"},
       {R"({"sliding_window": 0})", "sliding_window is 0"}});
  expectRefusals(
      "gemma3-v5",
      {{R"({"attn_logit_softcapping": 50})", "attn_logit_softcapping is 50"},
       {R"({"rope_parameters": {"factor": 2}})", "rope_parameters.factor is 2, but must be an obj"},
       {R"({"rope_parameters": {"full_attention": null, "sliding_attention": null, "factor": 2}})",
        "for each type of layer"},
       {R"({"rope_scaling": {"rope_type": "dynamic"}})", R"(: rope_scaling.rope_type is "dyna)"}});
  expectRefusals("gemma3-multimodal",
                 {{R"({"text_config": 3})", "text_config is 3, but must be an object"},
                  {R"({"text_config": {"head_dim": 0}})", "text_config.head_dim is 0"}});
}

TEST_F(FamilyDetails, AnyValueOfAnyKeyIsTakenOrRefusedByName) {
  for (const char *name : {"gemma3-v5", "gemma3-multimodal", "longrope-partial", "yarn-mscales",
                           "qwen2-listed", "granite", "gptj"}) {
    load(name);
    tensors.clear();
    damageEachField(config, [&] { EXPECT_GT(build().parameters, 0); });
  }
}

} // namespace
} // namespace ingot::test
