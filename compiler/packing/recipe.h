#pragma once

#include "compiler/checkpoint/checkpoint.h"
#include "compiler/packing/block.h"

#include <vector>

namespace ingot::packing {

/// Reads a weight's values from the checkpoint, as its `llm.weight` says. A vector is read as a
/// matrix with one input. Thread-safe.
class Recipe {
public:
  Recipe(llm::WeightOp weight, const Checkpoint &checkpoint);

  /// Padding reads as zero.
  void read(int64_t panel, int64_t group, Block<float> &block) const;

  /// Refuses the weight for one of its values, naming the tensor that holds it.
  [[noreturn]] void refuseValue(int64_t output, float value, std::string_view reason) const;

private:
  /// Where one output's weights are stored. Padding has no tensor.
  struct Source {
    const std::pair<const std::string, Tensor> *tensor = nullptr;
    int64_t firstElement = 0;
    int64_t inputStride = 0;
  };

  int64_t inputs_;
  std::vector<Source> sources_;
};

} // namespace ingot::packing
