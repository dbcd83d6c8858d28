#pragma once

#include "compiler/checkpoint/checkpoint.h"
#include "compiler/formats/quantized_matrix.h"
#include "runtime/support/json.h"

#include <memory>

namespace ingot {

/// A matrix that a model needs.
struct MatrixRequest {
  /// As the checkpoint spells it, with no final dot: "model.layers.0.mlp.up_proj".
  std::string module;
  int64_t outputs = 0;
  int64_t inputs = 0;
  /// It gives the logits. Most formats leave that one as floats.
  bool isHead = false;
  /// As floats it would be stored as [inputs, outputs].
  bool transposed = false;
  /// What else the settings may call it, as transformers renames some modules when it saves them.
  std::vector<std::string> aliases = {};

  std::vector<std::string> names() const {
    std::vector<std::string> all = aliases;
    all.insert(all.begin(), module);
    return all;
  }
};

/// How a checkpoint's projections are quantized.
class Format {
public:
  virtual ~Format() = default;

  /// For people: "GPTQ 4-bit".
  virtual std::string name() const = 0;

  /// Null where the module is stored as floats. With a checkpoint the tensors decide that, and
  /// without one the config does.
  virtual std::shared_ptr<const QuantizedMatrix> matrix(const MatrixRequest &request) const = 0;

  /// Whether a tensor outside the matrices may go unused, as a KV cache's scale does.
  virtual bool skips(const std::string & /*tensor*/) const { return false; }
};

/// From `config` (all of config.json), the folder's side files and the tensors, of which there may
/// be none. Null for a float checkpoint. Refuses by name what it cannot read.
std::unique_ptr<Format> detectFormat(const std::filesystem::path &folder, const Json &config,
                                     const Checkpoint *checkpoint);

} // namespace ingot
