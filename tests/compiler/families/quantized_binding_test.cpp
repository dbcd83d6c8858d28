#include "tests/compiler/families/model_fixture.h"

namespace ingot::test {
namespace {

StoredTensor filled(const std::vector<int64_t> &shape, const std::string &element) {
  StoredTensor tensor = zeros(shape);
  for (size_t at = 0; at < tensor.data.size(); at += element.size())
    tensor.data.replace(at, element.size(), element);
  return tensor;
}

StoredTensor ones(const std::vector<int64_t> &shape) { return filled(shape, {"\0\0\x80\x3f", 4}); }

StoredTensor words(const std::vector<int64_t> &shape, char byte) {
  StoredTensor tensor = filled(shape, {byte});
  tensor.dtype = "I32";
  return tensor;
}

class QuantizedBinding : public ModelFixture {
protected:
  /// Quantizes every projection of the layers, and returns the model as it was before.
  spec::Model loadAsGptq(const std::string &recordName) {
    load(recordName);
    spec::Model floats = build();
    config["quantization_config"] = {
        {"quant_method", "gptq"}, {"bits", 8}, {"group_size", -1}, {"desc_act", false}};
    for (const auto &[name, tensor] : StoredTensors(tensors))
      if (tensor.shape.size() == 2 && name.find_first_of("012") != std::string::npos)
        quantize(name.substr(0, name.rfind('.')), tensor.shape[0], tensor.shape[1]);
    return floats;
  }

  void quantize(const std::string &module, int64_t outputs, int64_t inputs) {
    tensors.erase(module + ".weight");
    tensors[module + ".qweight"] = words({inputs / 4, outputs}, 1);
    tensors[module + ".qzeros"] = words({1, outputs / 4}, 0x7f);
    tensors[module + ".scales"] = ones({1, outputs});
    tensors[module + ".g_idx"] = words({inputs}, 0);
  }
};

TEST_F(QuantizedBinding, CutsAFusedProjectionFromOneMatrix) {
  const spec::Model floats = loadAsGptq("phi3");
  for (const bool hasWeights : {true, false}) {
    if (!hasWeights)
      tensors.clear();
    const spec::Model model = build();
    EXPECT_THAT(model.format, testing::StartsWith("GPTQ"));
    EXPECT_EQ(model.parameters, floats.parameters);
    EXPECT_EQ(model.quantized.size(), 4 * model.layers.size());
    const spec::Slice &value = attentionOf(model).value.weight;
    EXPECT_EQ(value.tensor, attentionOf(model).query.weight.tensor);
    EXPECT_EQ(std::tuple(value.first, value.count, value.inputs), std::tuple(36, 12, 24));
    EXPECT_EQ(model.quantized.at(value.tensor)->outputs, 48);
    EXPECT_EQ(model.head.weight.tensor, "lm_head.weight");
  }
}

TEST_F(QuantizedBinding, FindsModulesWithoutTheirOptionalPrefix) {
  loadAsGptq("llama-tied");
  for (const auto &[name, tensor] : std::exchange(tensors, {}))
    tensors[name.substr(std::string_view("model.").size())] = tensor;
  EXPECT_EQ(feedForwardOf(build()).up.weight.tensor, "layers.0.mlp.up_proj.qweight");
}

TEST_F(QuantizedBinding, ReadsSkipListsInEachSpellingOfAMultimodalModel) {
  for (const std::string layers : {"language_model.model.layers", "model.language_model.layers"}) {
    const std::string skipped = layers + ".0.mlp.up_proj";
    const Json group = {{"targets", {"Linear"}}, {"weights", {{"num_bits", 8}}}};
    for (const Json &settings : std::vector<Json>{
             {{"quant_method", "compressed-tensors"},
              {"config_groups", {{"group_0", group}}},
              {"ignore", {"language_model.lm_head", skipped}}},
             {{"quant_method", "gptq"}, {"bits", 4}, {"dynamic", {{"-:" + skipped, nullptr}}}},
             {{"quant_method", "awq"}, {"modules_to_not_convert", {skipped}}},
             {{"quant_method", "fp8"}, {"ignored_layers", {skipped}}},
             {{"quant_method", "bitsandbytes"}, {"llm_int8_skip_modules", {skipped}}}}) {
      SCOPED_TRACE(settings.dump());
      config = {{"model_type", "gemma3"},
                {"text_config", {{"num_hidden_layers", 2}}},
                {"quantization_config", settings}};
      const spec::Model model = build();
      EXPECT_EQ(model.quantized.size(), 2 * 7 - 1);
      EXPECT_FALSE(model.quantized.contains(feedForwardOf(model, 0).up.weight.tensor));
      EXPECT_EQ(model.head.weight, model.tokenEmbedding);
    }
  }
}

TEST_F(QuantizedBinding, AppliesARuleThatNamesAModuleAsItWasInMemory) {
  loadAsGptq("llama");
  family = Json::parse(R"({"name": "renamed", "extends": "llama", "model_types": ["llama"],
                           "prefix_aliases": {"model.": ["saved.", "loaded."]}})");
  for (const auto &[name, tensor] : std::exchange(tensors, {}))
    tensors[name.starts_with("model.") ? "saved" + name.substr(name.find('.')) : name] = tensor;
  const spec::Model model =
      build(R"({"quantization_config": {"bits": 4, "dynamic": {"+:loaded": {"bits": 8}}}})");
  EXPECT_EQ(model.quantized.at("saved.layers.0.mlp.up_proj.qweight")->quantization.bits, 8);
}

TEST_F(QuantizedBinding, TakesAnUnexpectedBiasOnlyIfItIsZero) {
  const spec::Model floats = loadAsGptq("llama");
  const std::string bias = "model.layers.1.mlp.up_proj.bias";
  tensors[bias] = zeros({12});
  const spec::Model model = build();
  EXPECT_FALSE(feedForwardOf(model, 1).up.bias);
  EXPECT_EQ(model.parameters, floats.parameters);
  tensors[bias].data.back() = '\x3f';
  EXPECT_THAT(building(), isRefused("holds tensor \"" + bias));
}

TEST_F(QuantizedBinding, KeepsAQuantizedHeadBesideTiedEmbeddings) {
  loadAsGptq("llama-tied");
  config["vocab_size"] = 12;
  tensors["model.embed_tokens.weight"] = tensors["lm_head.weight"] = ones({12, 8});
  const spec::Model duplicated = build();
  EXPECT_EQ(duplicated.head.weight, duplicated.tokenEmbedding);

  quantize("lm_head", 12, 8);
  const spec::Model model = build(R"({"quantization_config": {"lm_head": true}})");
  EXPECT_EQ(model.head.weight.tensor, "lm_head.qweight");
  EXPECT_EQ(model.tokenEmbedding, duplicated.tokenEmbedding);
  EXPECT_EQ(model.parameters, duplicated.parameters);
}

TEST_F(QuantizedBinding, DividesAnActivationByItsStoredScales) {
  const spec::Model floats = loadAsGptq("gptj");
  const std::string scales = "transformer.h.1.mlp.act.scales";
  tensors[scales] = ones({64});
  const spec::Model model = build();
  EXPECT_FALSE(feedForwardOf(model, 0).activationDivisor);
  EXPECT_EQ(feedForwardOf(model, 1).activationDivisor,
            (spec::Slice{scales, ScalarType::F32, false, 0, 64, 0}));
  EXPECT_EQ(model.parameters, floats.parameters);
  tensors[scales].data.replace(0, 4, 4, '\0');
  EXPECT_THAT(building(), isRefused("holds a zero"));
}

TEST_F(QuantizedBinding, SaysWhyAFloatTensorIsMissing) {
  loadAsGptq("llama");
  quantize("model.embed_tokens", 12, 8);
  EXPECT_THAT(building(), isRefused("reads that module only as floats"));

  load("llama");
  tensors.erase("model.embed_tokens.weight");
  tensors.erase("model.layers.0.mlp.up_proj.weight");
  tensors["model.layers.0.mlp.up_proj.qweight"] = words({1, 12}, 0);
  tensors["model.layers.0.mlp.up_proj.lookup_table"] = ones({12, 16});
  folder.write("quant_config.json", R"({"wbits": 4})");
  EXPECT_THAT(building(), isRefused("from the base model"));
}

} // namespace
} // namespace ingot::test
