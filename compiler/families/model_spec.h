#pragma once

#include "compiler/checkpoint/scalar_type.h"

#include <optional>
#include <string>
#include <variant>
#include <vector>

/// A family's description applied to one config: every number resolved and every tensor named.
namespace ingot::spec {

/// A run of outputs of a stored matrix, or of elements of a stored vector.
struct Slice {
  /// As the checkpoint spells it, prefix included.
  std::string tensor;
  /// F32, F16 or BF16.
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
};

/// Rotates dimensions i and i + headSize / 2 of each head by position * frequencies[i].
struct Rope {
  /// Scaled, and rounded as transformers rounds them.
  std::vector<float> frequencies;
};

struct Attention {
  int64_t heads = 0;
  int64_t kvHeads = 0;
  int64_t headSize = 0;
  /// Multiplies the scores.
  double scale = 0;
  std::optional<Rope> rope;
  Linear query, key, value, output;
};

enum class Activation { Silu, Gelu, GeluTanh, QuickGelu, Relu, ReluSquared };

/// down(activation(gate(x)) * up(x)), or without a gate down(activation(up(x))).
struct FeedForward {
  Activation activation = Activation::Silu;
  std::optional<Linear> gate;
  Linear up, down;
};

/// x + the sum of each branch applied to norm(x).
struct Residual {
  Norm norm;
  std::vector<std::variant<Attention, FeedForward>> branches;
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
};

} // namespace ingot::spec
