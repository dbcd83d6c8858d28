#include "compiler/formats/row_major_matrix.h"

#include "runtime/support/arithmetic.h"
#include "runtime/support/error.h"

namespace ingot::formats {
namespace {

using enum ScalarType;

constexpr std::string_view kZeros = "weight_zero_point";

void refuseNanCodes(const ModuleTensors &module, const Tensor &codes) {
  for (const int nan : {0x7f, 0xff})
    if (const void *found = std::memchr(codes.data.data(), nan, codes.data.size()))
      module.refuseElement("weight", static_cast<const uint8_t *>(found) - codes.data.data(), "NaN",
                           "finite");
}

void checkStoredShape(ModuleTensors &module) {
  const Tensor &shape = module.take("weight_shape", {I64, I32}, {2});
  const Shape stored = {integerAt(shape, 0), integerAt(shape, 1)};
  if (const Shape needed = {module.outputs, module.inputs}; stored != needed)
    module.refuseTensor("weight_shape", fmt::format("holds {}, but the config implies {}. Check "
                                                    "that the config belongs to these weights.",
                                                    describe(stored), describe(needed)));
}

} // namespace

RowMajorMatrix::RowMajorMatrix(const MatrixRequest &request, ModuleTensors &module,
                               Quantization description, std::string_view scalePart, Blocks blocks)
    : StoredMatrix(module, std::move(description)), blockOutputs_(blocks.outputs) {
  if (request.transposed)
    refuse("module {} is a Conv1D, for which this format defines no layout. {}",
           describe(request.module), kUseAnotherCheckpoint);
  takeCodes(module);
  scales_ = &module.floats(scalePart, module.gridShape(scalePart, blocks));
  if (module.find(kZeros))
    takeZeros(module, blocks);
  if (module.find("weight_shape"))
    checkStoredShape(module);
  // Older writers store one for natural order too, filled with -1.
  if (const Tensor *groups = module.find("weight_g_idx"); groups && isFilledWith(*groups, 0xff))
    module.take("weight_g_idx", {I32, I64}, {inputs});
  else if (groups && quantization.kind == Quantization::Kind::Integer)
    reorder(module.groupOfInput("weight_g_idx", quantization.group));
  else if (groups)
    module.refuseTensor("weight_g_idx", fmt::format("reorders FP8 weights, which Ingot does not "
                                                    "read. {}",
                                                    kUseAnotherCheckpoint));
}

bool RowMajorMatrix::isIn(const ModuleTensors &module) {
  const Tensor *weight = module.find("weight");
  return module.find("weight_packed") != nullptr || (weight != nullptr && !isFloat(weight->type));
}

void RowMajorMatrix::takeCodes(ModuleTensors &module) {
  if (quantization.kind == Quantization::Kind::Float8) {
    codes_ = &module.take("weight", {F8E4M3}, {outputs, inputs});
    refuseNanCodes(module, *codes_);
  } else if (module.find("weight_packed")) {
    codes_ = &module.words("weight_packed", {outputs, wordsFor(inputs, quantization.bits)});
  } else {
    codes_ = &takeSignedBytes(module, "weight", {outputs, inputs});
  }
}

void RowMajorMatrix::takeZeros(ModuleTensors &module, Blocks blocks) {
  if (quantization.kind == Quantization::Kind::Float8) {
    if (!isFilledWith(module.take(kZeros), 0))
      module.refuseTensor(kZeros, fmt::format("is not zero, but Ingot does not read asymmetric "
                                              "FP8. {}",
                                              kUseAnotherCheckpoint));
  } else if (module.find(kZeros)->type == I32) { // Packed along the outputs.
    zeros_ = &module.words(
        kZeros, {wordsFor(ceilDiv(outputs, blocks.outputs), quantization.bits), groups()});
  } else {
    zeros_ = &takeSignedBytes(module, kZeros, module.gridShape(kZeros, blocks));
  }
}

const Tensor &RowMajorMatrix::takeSignedBytes(ModuleTensors &module, std::string_view part,
                                              const Shape &shape) const {
  const Tensor &tensor = module.take(part, {I8}, shape);
  if (quantization.bits < 8) {
    const auto outside = std::ranges::find_if(tensor.data, [half = offset()](uint8_t byte) {
      return static_cast<uint8_t>(byte + half) >= 2 * half;
    });
    if (const int64_t index = outside - tensor.data.begin(); outside != tensor.data.end())
      module.refuseElement(part, index, std::to_string(integerAt(tensor, index)),
                           fmt::format("from {} to {}", -offset(), offset() - 1));
  }
  return tensor;
}

void RowMajorMatrix::fill(int64_t output, QuantizedRow &row) const {
  const size_t rowBytes = codes_->data.size() / outputs;
  const Bytes stored = codes_->data.subspan(output * rowBytes, rowBytes);
  if (codes_->type == F8E4M3)
    std::ranges::copy(stored, row.codes.begin());
  else if (codes_->type == I8)
    std::ranges::transform(stored, row.codes.begin(), [half = offset()](uint8_t byte) {
      return static_cast<uint8_t>(byte + half);
    });
  else
    BitStream{stored.data(), quantization.bits}.unpack(row.codes);

  const int64_t blockRow = output / blockOutputs_;
  for (int64_t group = 0; group < groups(); ++group)
    row.scales[group] = floatAt(*scales_, blockRow * groups() + group);
  for (int64_t group = 0; group < std::ssize(row.zeros); ++group)
    row.zeros[group] = zeroAt(blockRow, group);
}

uint8_t RowMajorMatrix::zeroAt(int64_t blockRow, int64_t group) const {
  if (zeros_ == nullptr)
    return static_cast<uint8_t>(offset());
  if (zeros_->type == I8)
    return static_cast<uint8_t>(integerAt(*zeros_, blockRow * groups() + group) + offset());
  return BitStream{&zeros_->data[group * kWordBytes], quantization.bits, groups()}.at(blockRow);
}

Blocks readBlocks(const Setting &setting) {
  const Json &sizes = setting.json();
  if (!sizes.is_array() || sizes.size() != 2)
    setting.refuseValue("must be a list of two sizes");
  return {setting.element(0).positive(), setting.element(1).positive()};
}

} // namespace ingot::formats
