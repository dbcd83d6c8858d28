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
  std::set<std::string> fields;
  const Json leaves = family.flatten();
  for (const auto &leaf : leaves.items())
    for (Json::json_pointer field(leaf.key()); !field.empty(); field.pop_back())
      fields.insert(field.to_string());

  const Json valid = family;
  const Json oddValues = Json::parse(R"([null, true, -1, 1e300, "", "'\n'", [], [[]], {}])");
  for (const std::string &field : fields) {
    for (const Json &value : oddValues) {
      family = valid;
      family[Json::json_pointer(field)] = value;
      try {
        EXPECT_EQ(build().layers.size(), 3U);
      } catch (const Error &error) {
        EXPECT_EQ(error.kind(), ErrorKind::Refused);
        EXPECT_THAT(error.what(), testing::MatchesRegex("[^\n]*(family|config).json[^\n]*"));
      }
    }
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
