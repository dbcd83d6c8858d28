#pragma once

#include "runtime/support/json.h"

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace ingot::test {

struct ModelShape {
  int hidden = 96;
  /// Wide enough that every encoding takes its inputs in several runs.
  int intermediate = 1000;
  int heads = 6;
  int kvHeads = 2;
  int headSize = 16;
  int layers = 2;
  int vocab = 77;
  std::string activation = "silu";
  double ropeTheta = 10000;
  /// Linear scaling divides the frequencies by this.
  double ropeFactor = 1;
  /// 0 for none.
  int window = 0;
  double scoreCap = 0;
  /// Queries and keys are normalised head by head.
  bool headNorms = false;
};

/// How a checkpoint stores a model's projections.
struct StoredFormat {
  enum class Kind { Gptq, SqueezeLlm, Fp8, Nf4 };

  Kind kind = Kind::Gptq;
  int bits = 4;
  /// Inputs that share a scale.
  int group = 0;
  bool zeros = false;
  /// Each input is in a random group, so groups differ in size too.
  bool actOrder = false;
  bool outliers = false;
  /// As safetensors names the type.
  std::string scales = "F16";

  std::string name() const;
  friend std::ostream &operator<<(std::ostream &out, const StoredFormat &format) {
    return out << format.name();
  }
};

/// Between them, these take every path through the weight decoders.
std::vector<StoredFormat> everyFormat();

/// Models whose heads take each path through the attention and epilogue generators.
std::vector<ModelShape> awkwardShapes();

/// Windows within a strip, across segments, and of one token, with and without caps and norms.
std::vector<ModelShape> windowedShapes();

/// Its sizes suit every format, and `down` takes several runs, the last of them short.
inline const ModelShape kQuantizedShape{
    .hidden = 160, .intermediate = 1184, .heads = 2, .kvHeads = 1, .headSize = 32, .layers = 1};

/// A Llama with biases and a tied head. Its matrices are exact in
/// every encoding, int4 included, so one reference serves them all.
struct RandomModel {
  explicit RandomModel(ModelShape shape);

  /// Draws new projections that this format holds exactly, and saves them in it from now on.
  void quantize(const StoredFormat &format);

  /// As config.json, model.safetensors and family.json.
  void save(const std::filesystem::path &folder) const;

  std::vector<int32_t> randomTokens(size_t count, unsigned seed) const;

  struct Tensor {
    std::vector<int> shape;
    std::vector<float> values;
  };

  struct RawTensor {
    std::string type;
    std::vector<int> shape;
    std::string bytes;
  };

  ModelShape shape;
  std::map<std::string, Tensor> tensors;
  /// Saved in place of the projections' weights.
  std::map<std::string, RawTensor> quantized;
  Json quantizationConfig;
};

using Logits = std::vector<std::vector<float>>;

/// The model's definition, in doubles and plain loops.
Logits referenceLogits(const RandomModel &model, const std::vector<int32_t> &tokens);

} // namespace ingot::test
