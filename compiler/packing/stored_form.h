#pragma once

#include "compiler/formats/quantized_matrix.h"
#include "dialects/llm/llm.h"

/// How the plan holds a checkpoint's quantized matrix, with every value as it was.
namespace ingot::packing {

/// For F32, F16 or BF16.
mlir::Type floatType(ScalarType type, mlir::MLIRContext *context);

mlir::Attribute encodingOf(const QuantizedMatrix &matrix, mlir::MLIRContext *context);

/// Kernels take a scale for each 32, 64 or 128 neighbouring inputs. So the inputs of each of the
/// checkpoint's groups are brought together, and padded with zero weights to whole such runs.
struct InputOrder {
  static constexpr int32_t kPadding = -1;

  explicit InputOrder(const QuantizedMatrix &matrix);

  /// The columns to select for it. Padding repeats its neighbour, which is as finite as the rest.
  std::vector<int32_t> columns() const;

  /// For each of the plan's inputs, the checkpoint's.
  std::vector<int32_t> inputs;
  /// For each kGroup of those, the checkpoint's group.
  std::vector<int32_t> groups;
  /// Activations need no reordering.
  bool isNatural = true;
};

} // namespace ingot::packing
