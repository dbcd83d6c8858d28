#pragma once

#include "runtime/plan/metadata.h"

#include <optional>
#include <span>
#include <string>
#include <vector>

/// The layers and repetitions in a program's flat lists.
namespace ingot::dump {

std::vector<uint64_t> dispatchesOfEachKernel(const fb::Program &program);

/// The kernel of each dispatch.
std::vector<uint32_t> kernelSequence(const fb::Program &program);

const fb::Kernel &kernelOf(const fb::Program &program, uint32_t dispatch);

/// Null if the plan does not say how the kernel uses that binding.
const fb::Operand *operandOf(const fb::Kernel &kernel, uint32_t binding);

/// Whether the dispatch changes what that binding points at.
bool writes(const fb::Program &program, uint32_t dispatch, uint32_t binding);

/// The row that each buffer holds, as "4096 x f32". Empty where the plan does not say.
std::vector<std::string> bufferTypes(const fb::Program &program);

/// A weight's name, read as checkpoints write them: "model.layers.7.mlp.weight".
struct WeightName {
  explicit WeightName(const fb::Weight &weight);

  /// The first part that is a number.
  std::optional<uint32_t> layer;
  /// "model.layers.*.mlp.weight"
  std::string pattern;
  /// "mlp"
  std::string brief;
};

/// For each dispatch: the last layer whose weights it binds, or with no weights, the layer of the
/// dispatch before it.
std::vector<std::optional<uint32_t>> layerOfEachDispatch(const fb::Program &program);

/// Items [first, end) repeat their first `period`. The last repeat may be cut short.
struct Fold {
  uint32_t first;
  uint32_t period;
  uint32_t end;

  uint32_t repeats() const { return (end - first + period - 1) / period; }
  bool operator==(const Fold &) const = default;
};

/// In order. A fold's first period may hold further folds, which follow it.
std::vector<Fold> findFolds(std::span<const uint32_t> items);

} // namespace ingot::dump
