#pragma once

#include "compiler/families/description.h"
#include "compiler/formats/format.h"

#include <map>
#include <set>

namespace ingot::family {

/// Turns the tensors that a description names into slices of a checkpoint, checks their shapes and
/// types, and keeps account of which are used. Not thread-safe. Its arguments must outlive it.
class TensorBinder {
public:
  using QuantizedMatrices = decltype(spec::Model::quantized);

  /// Every tensor comes from `checkpoint`. `format` is null for a float model.
  TensorBinder(const Description &family, const Format *format, const Checkpoint &checkpoint,
               std::string configFile);
  /// Every tensor is taken to exist, and those that are floats to have this type.
  TensorBinder(const Description &family, const Format *format, ScalarType type,
               std::string configFile);

  spec::Slice vector(const std::string &name, int64_t size);
  /// Always floats.
  spec::Slice embedding(const std::string &module, int64_t rows, int64_t width);
  /// Quantized where the format says so. The request spells the module as the description does.
  spec::Slice projection(const MatrixRequest &request);
  /// A vector that a quantizer may have added, and that is not among the parameters.
  std::optional<spec::Slice> divisors(const std::string &name, int64_t size);

  /// The embedding and the head that the config ties to it, bound as transformers binds them:
  /// either may stand in for the other, and they stay apart only if both are stored and differ, as
  /// they do when the head is quantized.
  std::pair<spec::Slice, spec::Slice> tied(const std::string &embeddingModule,
                                           const MatrixRequest &head);

  /// Refuses stored tensors that are not bound, and that neither the family nor the format skips.
  void refuseUnusedTensors() const;

  /// The elements of all bound weights as if unquantized, each counted once.
  int64_t parameters() const;
  const QuantizedMatrices &quantized() const { return quantized_; }

private:
  std::optional<std::string> storedName(const std::string &name) const;
  spec::Slice floatMatrix(const MatrixRequest &request);
  /// Leaves it to the caller to count its parameters.
  std::optional<spec::Slice> quantizedMatrix(MatrixRequest request);
  /// A slice with only its tensor and type set.
  spec::Slice bind(const std::string &name, const std::vector<int64_t> &shape);
  void countParameters(const std::string &tensor, const std::vector<int64_t> &shape);
  std::string adviceOnMissing(const std::string &name) const;
  ScalarType checkedType(const std::string &stored, const std::vector<int64_t> &shape) const;

  const Description &family_;
  const Format *format_;
  const Checkpoint *checkpoint_ = nullptr;
  ScalarType assumedType_ = ScalarType::F32;
  std::string configFile_;
  std::map<std::string, std::vector<int64_t>> countedShapes_;
  /// Used, but not parameters: copies of tied tensors, and whatever a quantizer added.
  std::set<std::string> uncounted_;
  QuantizedMatrices quantized_;
};

} // namespace ingot::family
