#include "compiler/families/describe_model.h"

#include "compiler/checkpoint/quantization.h"
#include "compiler/families/choose_family.h"
#include "compiler/families/model_config.h"
#include "compiler/families/rope.h"
#include "compiler/families/tensor_binder.h"
#include "runtime/support/error.h"

#include <array>
#include <numeric>

namespace ingot {
namespace family {
namespace {

// Far above any real model, and low enough that no product of sizes overflows.
constexpr int64_t kMaxLayers = 4096;
constexpr int64_t kMaxWidth = int64_t{1} << 20;
constexpr int64_t kMaxHeadSize = 1024;
constexpr int64_t kMaxVocabulary = int64_t{1} << 24;
constexpr int64_t kMaxContext = int64_t{1} << 24;

struct NamedActivation {
  const char *name;
  spec::Activation activation;
};

/// transformers' names. Those that share an entry differ only in rounding.
constexpr auto kActivations = std::to_array<NamedActivation>({
    {"silu", spec::Activation::Silu},
    {"swish", spec::Activation::Silu},
    {"gelu", spec::Activation::Gelu},
    {"gelu_python", spec::Activation::Gelu},
    {"gelu_new", spec::Activation::GeluTanh},
    {"gelu_fast", spec::Activation::GeluTanh},
    {"gelu_accurate", spec::Activation::GeluTanh},
    {"gelu_pytorch_tanh", spec::Activation::GeluTanh},
    {"gelu_python_tanh", spec::Activation::GeluTanh},
    {"quick_gelu", spec::Activation::QuickGelu},
    {"relu", spec::Activation::Relu},
    {"relu2", spec::Activation::ReluSquared},
});

spec::Activation activationOf(const Formula &formula, const Scope &scope) {
  const Json name = scope.evaluate(formula);
  std::string known;
  for (const NamedActivation &entry : kActivations) {
    if (name == entry.name)
      return entry.activation;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", entry.name);
  }
  scope.refuseValue(formula, "the activations that Ingot has are " + known);
}

ScalarType declaredType(const ModelConfig &config) {
  const std::string key = "torch_dtype";
  const Json &type = config.value(key);
  if (type == "float32" || type == "float")
    return ScalarType::F32;
  if (type == "float16" || type == "half")
    return ScalarType::F16;
  if (type == "bfloat16")
    return ScalarType::BF16;
  refuse("{}: {}, but without weights it must be float32, float16 or bfloat16", config.file(),
         config.explain(key));
}

spec::Slice narrowed(spec::Slice slice, int64_t first, int64_t count) {
  slice.first = first;
  slice.count = count;
  return slice;
}

/// Applies the blocks of a description, in one layer or outside the layers. Not thread-safe.
class BlockBuilder {
public:
  struct Shared {
    ModelConfig &config;
    TensorBinder &tensors;
    int64_t width;
    int64_t context;
  };

  BlockBuilder(const Shared &model, const Scope &scope, std::string modulePrefix)
      : model_(model), scope_(scope), modulePrefix_(std::move(modulePrefix)) {}

  spec::Layer layer(const std::vector<Residual> &residuals) {
    spec::Layer built;
    for (const Residual &candidate : residuals)
      if (scope_.holds(candidate.when))
        built.residuals.push_back(residual(candidate));
    if (built.residuals.empty())
      scope_.refuseValue(residuals.back().when, "that leaves a layer with no residual");
    return built;
  }

  spec::Norm norm(const Norm &norm) {
    return {norm.kind, scope_.positiveNumber(norm.epsilon),
            model_.tensors.vector(modulePrefix_ + norm.module + ".weight", model_.width),
            bias(norm.module, norm.bias, model_.width)};
  }

  std::optional<spec::Slice> bias(const std::string &module, const Formula &present, int64_t size) {
    if (!scope_.holds(present))
      return std::nullopt;
    return model_.tensors.vector(modulePrefix_ + module + ".bias", size);
  }

private:
  spec::Residual residual(const Residual &residual) {
    spec::Residual built{norm(residual.norm), {}};
    for (const Branch &branch : residual.branches)
      if (scope_.holds(branch.when))
        std::visit([&](const auto &kind) { built.branches.emplace_back(block(kind)); },
                   branch.block);
    if (built.branches.empty())
      scope_.refuseValue(residual.branches.back().when, "that leaves a residual with no branch");
    return built;
  }

  spec::Attention block(const Attention &attention) {
    spec::Attention built;
    built.headSize = scope_.size(attention.headSize, kMaxHeadSize, "the head size");
    built.heads = scope_.size(attention.heads, kMaxWidth / built.headSize,
                              fmt::format("the number of heads of size {}", built.headSize));
    built.kvHeads = scope_.size(attention.kvHeads, kMaxWidth, "the number of KV heads");
    if (built.heads % built.kvHeads != 0)
      scope_.refuseValue(attention.heads, "must be a multiple of the number of KV heads, and " +
                                              scope_.explain(attention.kvHeads));
    built.scale = scope_.positiveNumber(attention.scale);
    if (attention.rope && scope_.holds(attention.rope->when)) {
      if (built.headSize % 2 != 0)
        scope_.refuseValue(attention.headSize, "RoPE needs an even head size");
      built.rope =
          describeRope(*attention.rope, scope_, model_.config, built.headSize, model_.context);
    }

    const int64_t queryWidth = built.heads * built.headSize;
    const int64_t kvWidth = built.kvHeads * built.headSize;
    const std::vector<spec::Linear> parts =
        inputs(attention.inputs, {queryWidth, kvWidth, kvWidth});
    built.query = parts[0];
    built.key = parts[1];
    built.value = parts[2];
    built.output = linear(attention.output, model_.width, queryWidth);
    return built;
  }

  spec::FeedForward block(const FeedForward &feedForward) {
    spec::FeedForward built;
    built.activation = activationOf(feedForward.activation, scope_);
    const int64_t width = scope_.size(feedForward.width, kMaxWidth, "the feed-forward width");
    const std::vector<spec::Linear> parts =
        inputs(feedForward.inputs, std::vector<int64_t>(feedForward.gated ? 2 : 1, width));
    if (feedForward.gated)
      built.gate = parts.front();
    built.up = parts.back();
    built.down = linear(feedForward.down, model_.width, width);
    return built;
  }

  /// A linear for each width: from a projection of its own, or cut in order from the only one.
  std::vector<spec::Linear> inputs(const std::vector<Projection> &projections,
                                   const std::vector<int64_t> &widths) {
    std::vector<spec::Linear> parts;
    if (projections.size() == widths.size()) {
      for (size_t i = 0; i < widths.size(); ++i)
        parts.push_back(linear(projections[i], widths[i], model_.width));
      return parts;
    }
    const spec::Linear fused =
        linear(projections.front(), std::reduce(widths.begin(), widths.end()), model_.width);
    int64_t first = 0;
    for (const int64_t width : widths) {
      parts.push_back({narrowed(fused.weight, first, width), std::nullopt});
      if (fused.bias)
        parts.back().bias = narrowed(*fused.bias, first, width);
      first += width;
    }
    return parts;
  }

  spec::Linear linear(const Projection &projection, int64_t outputs, int64_t inputs) {
    return {model_.tensors.matrix(modulePrefix_ + projection.module + ".weight", outputs, inputs,
                                  projection.transposed),
            bias(projection.module, projection.bias, outputs)};
  }

  Shared model_;
  Scope scope_;
  std::string modulePrefix_;
};

spec::Model buildModel(const Description &family, ModelConfig &config, TensorBinder &tensors) {
  const Scope scope(config);
  spec::Model model;
  model.family = family.name;
  model.overflowsF16 = family.overflowsF16;
  model.vocabSize = scope.size(family.vocabulary, kMaxVocabulary, "the vocabulary size");
  model.maxContext = scope.size(family.context, kMaxContext, "the context length");
  const int64_t width = scope.size(family.width, kMaxWidth, "the model's width");
  const int64_t layerCount = scope.size(family.layerCount, kMaxLayers, "the number of layers");

  const std::string embedding = family.tokenEmbedding + ".weight";
  const std::string head = family.head.module + ".weight";
  if (scope.holds(family.head.tied)) {
    std::tie(model.tokenEmbedding, model.head.weight) =
        tensors.tiedMatrices(embedding, head, model.vocabSize, width);
  } else {
    model.tokenEmbedding = tensors.matrix(embedding, model.vocabSize, width);
    model.head.weight = tensors.matrix(head, model.vocabSize, width);
  }
  if (family.positionEmbedding)
    model.positionEmbedding =
        tensors.matrix(*family.positionEmbedding + ".weight", model.maxContext, width);

  const BlockBuilder::Shared shared{config, tensors, width, model.maxContext};
  for (int64_t index = 0; index < layerCount; ++index) {
    BlockBuilder inLayer(
        shared, Scope(config, index),
        fmt::format("{}{}{}", family.beforeLayerIndex, index, family.afterLayerIndex));
    model.layers.push_back(inLayer.layer(family.residuals));
  }
  BlockBuilder afterLayers(shared, scope, "");
  model.finalNorm = afterLayers.norm(family.finalNorm);
  model.head.bias = afterLayers.bias(family.head.module, family.head.bias, model.vocabSize);

  tensors.refuseUnusedTensors();
  model.parameters = tensors.parameters();
  return model;
}

} // namespace
} // namespace family

spec::Model describeModel(const std::filesystem::path &folder, const Checkpoint *checkpoint,
                          const std::optional<std::filesystem::path> &familyFile) {
  const std::string configFile = (folder / "config.json").string();
  const Json json = readJsonObject(configFile);
  const family::Description description = family::chooseFamily(json, configFile, familyFile);
  refuseQuantizedCheckpoint(folder, json);
  family::ModelConfig config(description, json, configFile);
  auto tensors = checkpoint != nullptr
                     ? family::TensorBinder(description, *checkpoint, configFile)
                     : family::TensorBinder(description, family::declaredType(config), configFile);
  return family::buildModel(description, config, tensors);
}

} // namespace ingot
