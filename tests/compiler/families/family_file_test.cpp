#include "tests/compiler/families/model_fixture.h"

namespace ingot::test {
namespace {

class FamilyFile : public ModelFixture {
protected:
  void SetUp() override {
    family = readJsonObject("tests/compiler/families/alternating.json");
    config = Json::parse(R"({"model_type": "alternating", "d": 8, "window": null})");
  }
};

TEST_F(FamilyFile, LayersDifferByTheirIndex) {
  const spec::Model model = build();
  EXPECT_EQ(warnings, "");
  EXPECT_EQ(model.family, "alternating");
  EXPECT_EQ(model.layers.at(0).residuals.at(0).branches.size(), 2U);
  EXPECT_EQ(model.layers.at(1).residuals.at(0).branches.size(), 1U);
  EXPECT_THAT(attentionOf(model, 0).rope->variants[0].frequencies,
              testing::ElementsAre(1.0F, 0.25F));
  EXPECT_FALSE(attentionOf(model, 2).rope);
  EXPECT_EQ(feedForwardOf(model, 2).down.weight.inputs, 19);
}

TEST_F(FamilyFile, CutsFusedTensorsInOrder) {
  const spec::Model model = build();
  const auto rows = [](const char *tensor, int64_t first, int64_t count) {
    return spec::Slice{tensor, ScalarType::F32, false, first, count, 8};
  };
  EXPECT_EQ(attentionOf(model).query.weight, rows("block0/qkv.weight", 0, 16));
  EXPECT_EQ(attentionOf(model).key.weight, rows("block0/qkv.weight", 16, 8));
  EXPECT_EQ(attentionOf(model).value.weight, rows("block0/qkv.weight", 24, 8));
  EXPECT_EQ(feedForwardOf(model).gate->weight, rows("block0/gate_up.weight", 0, 17));
  EXPECT_EQ(feedForwardOf(model).up.weight, rows("block0/gate_up.weight", 17, 17));
  EXPECT_EQ(model.head.bias->tensor, "head.bias");
}

TEST_F(FamilyFile, RefusesConfigsThatItDoesNotFit) {
  const Refusals refusals = {
      {R"({"model_type": "llama"})", R"(family.json describes ["alternating"])"},
      {R"({"d": null})", "d is missing"},
      {R"({"window": null})", "window is 4096 by default, but Ingot supports only null"},
      {R"({"mixers": ["plain"]})",
       R"((layer is 1; mixers is ["plain"]): ["plain"] has no element)"},
  };
  for (const auto &[patch, message] : refusals)
    EXPECT_THAT(building(patch), isRefused(message));
}

TEST_F(FamilyFile, RefusesFaultyDescriptionsByField) {
  const std::string branch = "/layers/residuals/0/branches/0";
  const std::vector<std::tuple<std::string, const char *, const char *>> faults = {
      {"/vocab", "1", "family.json: vocab is not a known field"},
      {"/model_types", "[]", "model_types is []"},
      {"/head", "{}", "head.module is missing"},
      {"/head/tied", "1", "head.tied must be true or false"},
      {"/width", R"("layer")", "width reads layer, which has a value only inside"},
      {"/context", "0", "family.json: context is 0"},
      {"/config/layer", R"({"type": "size"})", "config.layer cannot be declared"},
      {"/config/d/type", R"("int")", R"(config.d.type is "int")"},
      {"/config/d/default", "0", "config.d.default is 0, but must be a positive integer"},
      {"/config/d/default_from", R"("a_width")", "cycle of defaults"},
      {"/config/d/aliases", R"(["window"])", "already names a key"},
      {"/config/d/supported", R"(["a"])", "config.d.supported is"},
      {"/config/a_width/default", "1", "cannot be given together with default"},
      {"/layers/prefix", R"("block.")", "holds {layer} once"},
      {"/layers/residuals", "[]", "1 to 8 objects"},
      {"/layers/residuals/0/when", R"("layer < 2")", "a layer with no residual"},
      {"/layers/residuals/0/norm/kind", R"("batch")", "rms or layer"},
      {"/layers/residuals/0/branches/1/when", "false", "a residual with no branch"},
      {branch + "/kind", R"("mamba")", "attention or feed_forward"},
      {branch + "/heads", R"("d +")", "branches[0].heads is not a valid expression"},
      {branch + "/heads", R"("4 if true else e")", "reads e, which config does not declare"},
      {branch + "/heads", R"js("d / (d - 8)")js", "(d is 8): it divides by zero"},
      {branch + "/query", R"({"module": "q"})", "together with query_key_value"},
      {branch + "/output/module", R"("qkv")", "with two shapes"},
      {branch + "/rope/theta", "1", "layers.residuals[0].branches[0].rope.theta is not a known"},
  };
  const Json valid = family;
  for (const auto &[field, value, message] : faults) {
    family = valid;
    family[Json::json_pointer(field)] = Json::parse(value);
    EXPECT_THAT(building(), isRefused(message));
  }
}

TEST_F(FamilyFile, AnyFieldOfAnyTypeIsTakenOrRefusedByName) {
  damageEachField(family, [&] { EXPECT_EQ(build().layers.size(), 3U); });
}

TEST_F(FamilyFile, AnyFieldOfAnExtensionIsTakenOrRefusedByName) {
  for (const auto &[file, recordName] : {std::pair("gemma3_text", "gemma3-v4"),
                                         {"gemma3", "gemma3-multimodal"},
                                         {"phi3", "longrope-as-yarn"}}) {
    load(recordName);
    tensors.clear();
    family = readJsonObject(std::string("compiler/families/descriptions/") + file + ".json");
    damageEachField(family, [&] { EXPECT_GT(build().parameters, 0); });
  }
}

TEST_F(FamilyFile, AnExtensionChangesOnlyWhatItNames) {
  load("qwen3");
  family = nullptr;
  const spec::Model base = build();
  family = Json::parse(R"({
    "name": "mine", "extends": "qwen3", "model_types": ["mine"],
    "config": {"rms_norm_eps": {"type": "number", "default": 0.5}, "use_mrope": null},
    "ignored_config": ["extra"],
    "skipped_tensors": ["*.k_norm.weight"],
    "blocks": {"attention": {"key_norm": null, "query_norm": {"when": "layer != 1"},
                             "rope": {"adjacent": true}}}})");
  tensors.erase("model.layers.1.self_attn.q_norm.weight");
  tensors["rotary_emb.inv_freq"] = zeros({1});
  const spec::Model model = build(R"({"model_type": "mine", "extra": 1, "pretraining_tp": 1})");
  EXPECT_EQ(warnings, "");
  EXPECT_EQ(model.family, "mine");
  EXPECT_EQ(model.finalNorm.epsilon, 0.5);
  EXPECT_FALSE(attentionOf(model).keyNorm);
  EXPECT_FALSE(attentionOf(model, 1).queryNorm);
  EXPECT_EQ(attentionOf(model).queryNorm->gain, attentionOf(base).queryNorm->gain);
  EXPECT_TRUE(attentionOf(model).rope->adjacent);
  EXPECT_EQ(attentionOf(model).rope->variants, attentionOf(base).rope->variants);

  build(R"({"model_type": "mine", "use_mrope": true})");
  EXPECT_THAT(warnings, testing::HasSubstr("has no such key"));
  EXPECT_THAT(building(), isRefused(R"(describes ["mine"])"));
}

TEST_F(FamilyFile, RefusesFaultyExtensionsByField) {
  load("gemma3-v4");
  const Refusals refusals = {
      {R"({"extends": "lama"})", R"(extends is "lama", but must be one of the built-in)"},
      {R"({"config": {"head_dim": null}})", "blocks.attention.head_size reads head_dim"},
      {R"({"config": {"layer_type": {"type": "size"}}})", "layer_type cannot be declared"},
      {R"({"layers": {"types": null}})", "only if layers.types is given"},
      {R"({"layers": {"types": {"otherwise": "layer"}}})", "layer 0 has the type 0"},
      {R"({"layers": {"types": {"listed": "layer"}}})", "types.listed reads layer"},
      {R"({"blocks": {"attention": null}})", R"(has "attention", which is not among blocks)"},
      {R"({"blocks": {"unused": {"kind": "attention"}}})", "blocks.unused.heads is missing"},
      {R"({"blocks": {"attention": {"key_norm": {"kind": "layer"}}}})", "rms for queries and keys"},
      {R"({"blocks": {"attention": {"rope": {"fraction": 1, "dimensions": 2}}}})",
       "together with fraction"},
      {R"({"final_norm": {"when": false}})", "final_norm.when is not a known field"},
  };
  for (const auto &[fields, message] : refusals) {
    family = Json::parse(
        R"({"name": "mine", "extends": "gemma3_text", "model_types": ["gemma3_text"]})");
    family.update(Json::parse(fields));
    EXPECT_THAT(building(), isRefused(message));
  }
}

TEST_F(FamilyFile, TheManualsExampleIsValid) {
  const MappedFile manual("docs/families.md");
  const std::string_view fence = "```json\n";
  const std::string_view example = manual.text().substr(manual.text().find(fence) + fence.size());
  family = Json::parse(example.substr(0, example.find("```")));
  config = Json::parse(R"({"model_type": "my_model", "vocab_size": 10, "hidden_size": 64,
                           "num_hidden_layers": 2, "num_attention_heads": 4})");
  EXPECT_EQ(attentionOf(build(), 1).key.weight.first, 64);
  EXPECT_EQ(warnings, "");
}

} // namespace
} // namespace ingot::test
