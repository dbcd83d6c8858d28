#pragma once

#include "compiler/formats/reader.h"

namespace ingot::formats {

/// Codes stored output by output, with a scale for each block: FP8 and compressed-tensors.
/// Integers are signed, and either packed in `weight_packed` or a byte each in `weight`.
class RowMajorMatrix final : public StoredMatrix {
public:
  /// `description.group` is `blocks.inputs`, or all the inputs if those are fewer.
  RowMajorMatrix(const MatrixRequest &request, ModuleTensors &module, Quantization description,
                 std::string_view scalePart, Blocks blocks);

  /// Whether the module's weights are stored in one of these ways, or in one that resembles them.
  static bool isIn(const ModuleTensors &module);

private:
  void takeCodes(ModuleTensors &module);
  void takeZeros(ModuleTensors &module, Blocks blocks);
  const Tensor &takeSignedBytes(ModuleTensors &module, std::string_view part,
                                const Shape &shape) const;
  void fill(int64_t output, QuantizedRow &row) const override;
  uint8_t zeroAt(int64_t blockRow, int64_t group) const;

  /// What turns a signed integer into a code.
  int64_t offset() const { return int64_t{1} << (quantization.bits - 1); }

  int64_t blockOutputs_;
  const Tensor *codes_ = nullptr;
  const Tensor *scales_ = nullptr;
  const Tensor *zeros_ = nullptr;
};

/// From a list of two sizes.
Blocks readBlocks(const Setting &setting);

} // namespace ingot::formats
