#pragma once

#include "compiler/checkpoint/checkpoint.h"
#include "compiler/families/description.h"

#include <map>
#include <set>

namespace ingot::family {

/// Turns the tensors that a description names into slices of a checkpoint, checks their shapes and
/// types, and keeps account of which are used. Not thread-safe. Its arguments must outlive it.
class TensorBinder {
public:
  /// Every tensor comes from `checkpoint`.
  TensorBinder(const Description &family, const Checkpoint &checkpoint, std::string configFile);
  /// Every tensor is taken to exist, with this type.
  TensorBinder(const Description &family, ScalarType type, std::string configFile);

  spec::Slice vector(const std::string &name, int64_t size);
  spec::Slice matrix(const std::string &name, int64_t outputs, int64_t inputs,
                     bool transposed = false);

  /// Two matrices that the config ties, bound as transformers binds them: either may stand in for
  /// the other, and they stay apart only if both are stored and differ.
  std::pair<spec::Slice, spec::Slice> tiedMatrices(const std::string &source,
                                                   const std::string &target, int64_t outputs,
                                                   int64_t inputs);

  /// Refuses stored tensors that are neither bound nor on the family's skip list.
  void refuseUnusedTensors() const;

  /// The elements of all bound tensors, each tensor counted once.
  int64_t parameters() const;

private:
  /// The checkpoint's spelling, which may lack an optional prefix.
  std::optional<std::string> storedName(const std::string &name) const;
  /// A slice with only its tensor and type set.
  spec::Slice bind(const std::string &name, const std::vector<int64_t> &shape);
  ScalarType checkedType(const std::string &stored, const std::vector<int64_t> &shape) const;

  const Description &family_;
  const Checkpoint *checkpoint_ = nullptr;
  ScalarType assumedType_ = ScalarType::F32;
  std::string configFile_;
  std::map<std::string, std::vector<int64_t>> boundShapes_;
  /// Stored copies of tied tensors.
  std::set<std::string> duplicates_;
};

} // namespace ingot::family
