#pragma once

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
};

/// Models whose heads take each path through the attention and epilogue generators.
std::vector<ModelShape> awkwardShapes();

/// A Llama with biases and a tied head. Its matrices are exact in every encoding, int4 included, so
/// one reference serves them all.
struct RandomModel {
  explicit RandomModel(ModelShape shape);

  /// As config.json and model.safetensors.
  void save(const std::filesystem::path &folder) const;

  std::vector<int32_t> randomTokens(size_t count, unsigned seed) const;

  struct Tensor {
    std::vector<int> shape;
    std::vector<float> values;
  };

  ModelShape shape;
  std::map<std::string, Tensor> tensors;
};

using Logits = std::vector<std::vector<float>>;

/// The model's definition, in doubles and plain loops.
Logits referenceLogits(const RandomModel &model, const std::vector<int32_t> &tokens);

} // namespace ingot::test
