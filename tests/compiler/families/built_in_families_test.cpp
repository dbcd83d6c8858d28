#include "tests/compiler/families/model_fixture.h"

namespace ingot::test {
namespace {

using testing::HasSubstr;
using BuiltInFamily = ModelFixture;

spec::Activation functionNamed(const Json &name) {
  using enum spec::Activation;
  const std::map<std::string, spec::Activation> functions = {
      {"Silu", Silu},           {"Gelu", Gelu}, {"GeluTanh", GeluTanh},
      {"QuickGelu", QuickGelu}, {"Relu", Relu}, {"ReluSquared", ReluSquared}};
  return functions.at(name.get<std::string>());
}

void expectAttention(const spec::Model &model, size_t layer, const Json &facts) {
  SCOPED_TRACE(layer);
  const spec::Attention &attention = attentionOf(model, layer);
  EXPECT_DOUBLE_EQ(attention.scale, facts.at("scale").get<double>());
  EXPECT_EQ(attention.scoreCap, facts.at("cap").get<double>());
  const auto window = facts.at("window").get<int64_t>();
  EXPECT_EQ(attention.window, window < model.maxContext ? window : 0);

  const Json &rope = facts.at("rope");
  if (rope.is_null()) {
    EXPECT_EQ(attention.rope.has_value(), model.family == "gptj");
    return;
  }
  ASSERT_TRUE(attention.rope);
  std::vector<std::vector<float>> frequencies;
  for (const spec::Rope::Variant &variant : attention.rope->variants) {
    frequencies.push_back(variant.frequencies);
    EXPECT_EQ(variant.magnitude, rope.at("magnitude").get<float>());
  }
  EXPECT_EQ(frequencies, rope.at("frequencies").get<decltype(frequencies)>());
  EXPECT_EQ(model.longRopeAfter, rope.value("after", 0));
  EXPECT_FALSE(attention.rope->adjacent);
}

TEST_F(BuiltInFamily, AgreesWithTransformersOnEveryRecordedConfig) {
  ASSERT_FALSE(recorded().empty());
  for (const auto &[name, facts] : recorded()) {
    if (!facts.contains("config"))
      continue;
    SCOPED_TRACE(name);
    load(name);
    const spec::Model model = build();
    EXPECT_EQ(warnings, "");
    EXPECT_EQ(model.parameters, facts.at("parameters").get<int64_t>());
    EXPECT_EQ(model.maxContext, facts.at("context").get<int64_t>());
    EXPECT_EQ(model.finalNorm.epsilon, facts.at("epsilon").get<double>());
    EXPECT_EQ(feedForwardOf(model).activation, functionNamed(facts.at("function")));
    EXPECT_EQ(model.logitCap, facts.at("logit_cap").get<double>());
    ASSERT_EQ(model.layers.size(), facts.at("layers").size());
    for (size_t layer = 0; layer < model.layers.size(); ++layer)
      expectAttention(model, layer,
                      facts.at("attentions")[facts.at("layers")[layer].get<size_t>()]);
    tensors.clear();
    EXPECT_EQ(build().parameters, model.parameters);
  }
}

TEST_F(BuiltInFamily, TakesExactlyTheActivationsThatItCanCompute) {
  load("llama");
  for (const auto &item : recorded().at("activations").at("functions").items()) {
    config["hidden_act"] = item.key();
    if (item.value().is_null())
      EXPECT_THAT(building(), isRefused("hidden_act is \"" + item.key()));
    else
      EXPECT_EQ(feedForwardOf(build()).activation, functionNamed(item.value())) << item.key();
  }
}

TEST_F(BuiltInFamily, PutsEachLlamaTensorInItsPlace) {
  load("llama-grouped");
  const spec::Model model = build();
  const spec::Attention &attention = attentionOf(model, 1);
  const spec::FeedForward &feedForward = feedForwardOf(model, 1);
  const auto &residuals = model.layers[1].residuals;
  const std::vector<std::pair<spec::Slice, std::string>> places = {
      {residuals[0].norm->gain, "input_layernorm"},
      {attention.query.weight, "self_attn.q_proj"},
      {attention.key.weight, "self_attn.k_proj"},
      {attention.value.weight, "self_attn.v_proj"},
      {attention.output.weight, "self_attn.o_proj"},
      {residuals[1].norm->gain, "post_attention_layernorm"},
      {feedForward.gate->weight, "mlp.gate_proj"},
      {feedForward.up.weight, "mlp.up_proj"},
      {feedForward.down.weight, "mlp.down_proj"}};
  for (const auto &[slice, module] : places)
    EXPECT_EQ(slice.tensor, "model.layers.1." + module + ".weight");
  EXPECT_EQ(std::tuple(attention.heads, attention.kvHeads, attention.headSize),
            std::tuple(2, 1, 6));
  EXPECT_EQ(residuals[0].norm->kind, spec::Norm::Kind::Rms);
  EXPECT_EQ(model.head.weight.tensor, "lm_head.weight");
}

TEST_F(BuiltInFamily, CutsGpt2sFusedTensorWithoutItsPrefix) {
  load("gpt2");
  for (const auto &[name, tensor] : std::exchange(tensors, {}))
    tensors[name.substr(std::string_view("transformer.").size())] = tensor;
  tensors["h.0.attn.bias"] = {"BOOL", {1}, "\1"};
  const spec::Model model = build();
  const spec::Attention &attention = attentionOf(model, 2);
  int64_t first = 0;
  for (const spec::Linear &part : {attention.query, attention.key, attention.value}) {
    EXPECT_EQ(part.weight,
              (spec::Slice{"h.2.attn.c_attn.weight", ScalarType::F32, true, first, 8, 8}));
    EXPECT_EQ(part.bias,
              (spec::Slice{"h.2.attn.c_attn.bias", ScalarType::F32, false, first, 8, 0}));
    first += 8;
  }
  EXPECT_TRUE(attention.output.weight.transposed);
  EXPECT_EQ(model.positionEmbedding, (spec::Slice{"wpe.weight", ScalarType::F32, false, 0, 6, 8}));
  EXPECT_EQ(model.head.weight, model.tokenEmbedding);
  EXPECT_EQ(model.finalNorm.kind, spec::Norm::Kind::Layer);
  tensors["h.3.attn.c_attn.bias"] = zeros({24});
  EXPECT_THAT(building(), isRefused("h.3.attn.c_attn.bias"));
}

TEST_F(BuiltInFamily, StoresATiedHeadOnceUnlessItDiffers) {
  load("llama-tied");
  const int64_t tiedParameters = build().parameters;
  const size_t elements = size_t{11} * 8;
  // The last element of each is 1.0.
  tensors["model.embed_tokens.weight"].data.replace(4 * elements - 2, 2, "\x80\x3f");
  tensors["lm_head.weight"] = {"BF16", {11, 8}, std::string(2 * elements - 2, '\0') + "\x80\x3f"};
  spec::Model model = build();
  EXPECT_EQ(model.head.weight, model.tokenEmbedding);
  EXPECT_EQ(model.parameters, tiedParameters);
  EXPECT_EQ(warnings, "");

  tensors["lm_head.weight"] = zeros({11, 8});
  model = build();
  EXPECT_EQ(model.head.weight.tensor, "lm_head.weight");
  EXPECT_EQ(model.parameters, tiedParameters + 88);
  EXPECT_THAT(warnings, HasSubstr("different values"));

  tensors["lm_head.weight"] = zeros({2, 8});
  EXPECT_THAT(building(), isRefused("has shape [2,8]"));
}

TEST_F(BuiltInFamily, LetsATiedHeadStandInForTheEmbedding) {
  load("llama");
  tensors.erase("model.embed_tokens.weight");
  const spec::Model model = build(R"({"tie_word_embeddings": true})");
  EXPECT_EQ(model.tokenEmbedding.tensor, "lm_head.weight");
  EXPECT_EQ(model.head.weight, model.tokenEmbedding);
}

TEST_F(BuiltInFamily, TakesTypesFromTensorsOrElseFromTheConfig) {
  load("llama");
  tensors["model.norm.weight"] = {"F16", {8}, std::string(16, '\0')};
  const spec::Model model = build(R"({"dtype": "bfloat16"})");
  EXPECT_EQ(model.finalNorm.gain.type, ScalarType::F16);
  EXPECT_EQ(model.tokenEmbedding.type, ScalarType::F32);
  tensors["model.norm.weight"].dtype = "I16";
  EXPECT_THAT(building(), isRefused(R"("model.norm.weight" has type I16)"));

  tensors.clear();
  EXPECT_EQ(build().head.weight.type, ScalarType::F32);
  EXPECT_EQ(build(R"({"torch_dtype": "float16"})").head.weight.type, ScalarType::F16);
  EXPECT_EQ(build(R"({"torch_dtype": "float16", "dtype": "bfloat16"})").head.weight.type,
            ScalarType::BF16);
  EXPECT_THAT(warnings, HasSubstr("overrides it"));
  EXPECT_THAT(building(R"({"dtype": "int8"})"), isRefused(R"(: dtype is "int8")"));
}

TEST_F(BuiltInFamily, ReadsLooseSpellingsSilently) {
  load("llama");
  config["head_dim"] = nullptr;
  config["novel"] = nullptr;
  tensors["model.layers.0.self_attn.rotary_emb.inv_freq"] = zeros({2});
  const spec::Model model = build(R"({"max_position_embeddings": 1e4, "hidden_size": 8.0,
      "attention_dropout": 0.1, "rope_scaling": {}, "pruned_heads": {}})");
  EXPECT_EQ(model.maxContext, 10000);
  EXPECT_EQ(attentionOf(model).headSize, 4);
  EXPECT_EQ(warnings, "");
}

TEST_F(BuiltInFamily, WarnsOnceOfEachThingThatItDoesNotKnow) {
  load("llama");
  build(R"({"novel": 3, "rope_scaling": {"spin": 2}, "architectures": ["OtherForCausalLM"]})");
  EXPECT_THAT(warnings, testing::AllOf(HasSubstr(R"("novel" is 3)"), HasSubstr("OtherForCausalLM"),
                                       HasSubstr("rope_scaling.spin is 2")));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 3);
}

TEST_F(BuiltInFamily, RefusesWhatLlamaCannotHonour) {
  load("llama-tied");
  const Refusals refusals = {
      {R"({"model_type": "mamba"})", R"(model_type is "mamba")"},
      {R"({"model_type": null})", "model_type is missing"},
      {R"({"architectures": ["LlamaForSequenceClassification"]})", "not a causal language model"},
      {R"({"architectures": "LlamaForCausalLM"})", "must be a list"},
      {R"({"quantization_config": {"quant_method": "exl3"}})", "exl3"},
      {R"({"is_causal": false})", "is_causal is false, but Ingot supports only true"},
      {R"({"rope_interleaved": true})", "rope_interleaved is true"},
      {R"({"partial_rotary_factor": 0.5})", "partial_rotary_factor is 0.5"},
      {R"({"rope_parameters": {"partial_rotary_factor": 0.5}})", ".partial_rotary_factor is 0.5"},
      {R"({"rope_scaling": {"type": "spiral"}})", R"(rope_scaling.type is "spiral")"},
      {R"({"rope_parameters": {"rope_type": "dynamic"}})",
       R"(rope_parameters.rope_type is "dynamic")"},
      {R"({"rope_scaling": {"type": "linear"}})", "rope_scaling.factor is missing"},
      {R"({"rope_scaling": {"type": "linear", "factor": 0}})", "factor is 0"},
      {R"({"rope_scaling": {"type": "linear", "factor": 1e-37}})", "not finite"},
      {R"({"rope_scaling": {"type": "llama3", "factor": 8, "low_freq_factor": 4,
                            "high_freq_factor": 1}})",
       "high_freq_factor is 1"},
      {R"({"rope_parameters": {"full_attention": {"rope_theta": 5}}})", "each type of layer"},
      {R"({"rope_scaling": "linear"})", "must be an object"},
      {R"({"rope_theta": -1})", "rope_theta is -1"},
      {R"({"rms_norm_eps": 1e300})", "rms_norm_eps is 1e+300"},
      {R"({"mlp_bias": "no"})", R"(mlp_bias is "no", but must be true or false)"},
      {R"({"num_attention_heads": 0})", "num_attention_heads is 0, but must be a positive integer"},
      {R"({"hidden_size": 8.5})", "hidden_size is 8.5"},
      {R"({"hidden_size": 1e30})", "hidden_size is 1e+30"},
      {R"({"num_attention_heads": 16})", "head_dim is 0 by default, from hidden_size // num_att"},
      {R"({"num_key_value_heads": 3})", "multiple of the number of KV heads, and num_key_value_h"},
      {R"({"head_dim": 5})", "head_dim is 5, but RoPE needs an even head size"},
      {R"({"head_dim": 1026})", "head_dim is 1026"},
      {R"({"head_dim": 1024, "num_attention_heads": 1025})", "num_attention_heads is 1025"},
      {R"({"num_hidden_layers": 4097})", "num_hidden_layers is 4097"},
      {R"({"hidden_size": 1048577})", "hidden_size is 1048577"},
      {R"({"intermediate_size": 1048577})", "intermediate_size is 1048577"},
      {R"({"vocab_size": 16777217})", "vocab_size is 16777217"},
      {R"({"max_position_embeddings": 16777217})", "max_position_embeddings is 16777217"},
      {R"({"intermediate_size": 13})", R"(mlp.gate_proj.weight" has shape [12,8])"},
      {R"({"tie_word_embeddings": false})", R"(no tensor "lm_head.weight")"},
      {R"({"attention_bias": true})", R"(no tensor "model.layers.0.self_attn.q_proj.bias")"},
      {R"({"num_hidden_layers": 1})", "holds tensor \"model.layers.1."},
  };
  for (const auto &[patch, message] : refusals)
    EXPECT_THAT(building(patch), isRefused(message));
}

TEST_F(BuiltInFamily, RefusesWhatGpt2CannotHonour) {
  load("gpt2");
  const Refusals refusals = {
      {R"({"add_cross_attention": true})", "add_cross_attention is true"},
      {R"({"pruned_heads": {"0": [1]}})", "pruned_heads"},
      {R"({"n_head": 3})", "(n_embd is 8; n_head is 3), but must be true, because the heads"},
      {R"({"num_hidden_layers": 1e9})", "num_hidden_layers is 1000000000"},
  };
  for (const auto &[patch, message] : refusals)
    EXPECT_THAT(building(patch), isRefused(message));
}

} // namespace
} // namespace ingot::test
