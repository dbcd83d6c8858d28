#pragma once

#include "compiler/checkpoint/scalar_type.h"
#include "compiler/formats/quantized_matrix.h"

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

/// A family's description applied to one config: every number resolved and every tensor named.
namespace ingot::spec {

/// A run of outputs of a stored matrix, or of elements of a stored vector.
struct Slice {
  /// As the checkpoint spells it, prefix included. It may be a key of Model::quantized.
  std::string tensor;
  /// F32, F16 or BF16. This and `transposed` mean nothing for a quantized matrix.
  ScalarType type = ScalarType::F32;
  /// The matrix is stored as [inputs, outputs].
  bool transposed = false;
  int64_t first = 0;
  int64_t count = 0;
  /// 0 for a vector.
  int64_t inputs = 0;

  bool operator==(const Slice &) const = default;
};

struct Linear {
  Slice weight;
  std::optional<Slice> bias;
};

struct Norm {
  enum class Kind { Rms, Layer };
  Kind kind = Kind::Rms;
  double epsilon = 0;
  Slice gain;
  std::optional<Slice> bias;
  /// Added to each stored gain.
  double gainOffset = 0;
};

/// Turns pair i of each head by position * frequencies[i]. Dimensions past the pairs stay.
struct Rope {
  struct Variant {
    /// Scaled, and rounded as transformers rounds them.
    std::vector<float> frequencies;
    /// Multiplies the cosines and sines.
    float magnitude = 1;

    auto operator<=>(const Variant &) const = default;
  };

  /// One, or two: the second is for sequences of more than Model::longRopeAfter tokens.
  std::vector<Variant> variants;
  /// Pair i is dimensions 2i and 2i + 1. Otherwise it is i and i + the number of pairs.
  bool adjacent = false;
};

struct Attention {
  int64_t heads = 0;
  int64_t kvHeads = 0;
  int64_t headSize = 0;
  /// Multiplies the scores.
  double scale = 0;
  std::optional<Rope> rope;
  Linear query, key, value, output;
  /// Applied before RoPE. An RMS norm whose gain is one head wide normalises each head alone.
  std::optional<Norm> queryNorm{}, keyNorm{};
  /// A token sees this many keys, its own included. 0 for all of them.
  int64_t window = 0;
  /// Scaled scores become cap * tanh(score / cap). 0 for no cap.
  double scoreCap = 0;
};

enum class Activation { Silu, Gelu, GeluTanh, QuickGelu, Relu, ReluSquared };

/// down(activation(gate(x)) * up(x)), or without a gate down(activation(up(x))).
struct FeedForward {
  Activation activation = Activation::Silu;
  std::optional<Linear> gate;
  Linear up, down;
  /// Divides the activation's output, as AWQ asks of some models.
  std::optional<Slice> activationDivisor{};
};

/// x + the sum, over the branches, of multiplier * postNorm(branch(norm(x))).
struct Residual {
  std::optional<Norm> norm;
  std::vector<std::variant<Attention, FeedForward>> branches;
  std::optional<Norm> postNorm{};
  double multiplier = 1;
};

struct Layer {
  std::vector<Residual> residuals;
};

struct Model {
  std::string family;
  int64_t vocabSize = 0;
  int64_t maxContext = 0;
  /// The inputs of its matmuls can exceed f16's range.
  bool overflowsF16 = false;
  /// Tied weights count once.
  int64_t parameters = 0;
  /// Matrices with an output for each token id, or for each position.
  Slice tokenEmbedding;
  std::optional<Slice> positionEmbedding;
  std::vector<Layer> layers;
  Norm finalNorm;
  /// A tied head's weight equals `tokenEmbedding`.
  Linear head;

  double embeddingMultiplier = 1;
  /// Logits are multiplied, then become cap * tanh(logit / cap) unless the cap is 0.
  double logitMultiplier = 1;
  double logitCap = 0;
  /// 0 where no Rope has two variants.
  int64_t longRopeAfter = 0;

  /// For people: "GPTQ 4-bit". Empty for a float checkpoint.
  std::string format;
  /// By QuantizedMatrix::tensor.
  std::map<std::string, std::shared_ptr<const QuantizedMatrix>> quantized;
};

} // namespace ingot::spec
