#include "compiler/packing/stored_form.h"

#include "kernels/common/layout.h"
#include "runtime/support/error.h"

#include <numeric>

using namespace mlir;

namespace ingot::packing {
namespace {

using kernels::kGroup;

/// The longest run that a group, padded as little as can be, fills whole.
int64_t runOf(const QuantizedMatrix &matrix) {
  const int64_t group = std::min(matrix.quantization.group, matrix.inputs);
  return group == 0 ? 0 : std::gcd(kernels::kLargestGroup, roundUp(group, kGroup));
}

std::vector<std::vector<int32_t>> inputsByGroup(const QuantizedMatrix &matrix) {
  const int64_t size = matrix.quantization.group != 0 ? matrix.quantization.group : matrix.inputs;
  std::vector<std::vector<int32_t>> groups;
  for (int32_t input = 0; input < matrix.inputs; ++input) {
    const size_t group = matrix.groupOfInput.empty() ? input / size : matrix.groupOfInput[input];
    groups.resize(std::max(groups.size(), group + 1));
    groups[group].push_back(input);
  }
  return groups;
}

} // namespace

Type floatType(ScalarType type, MLIRContext *context) {
  Builder builder(context);
  if (type == ScalarType::F32)
    return builder.getF32Type();
  return type == ScalarType::F16 ? builder.getF16Type() : builder.getBF16Type();
}

Attribute encodingOf(const QuantizedMatrix &matrix, MLIRContext *context) {
  const Quantization &given = matrix.quantization;
  const int64_t run = runOf(matrix);
  const Type scale = floatType(run != 0 ? given.scaleType : ScalarType::F16, context);
  if (given.kind == Quantization::Kind::Integer)
    return llm::AffineEncodingAttr::get(context, given.bits, run, scale, given.hasZeros);
  if (given.kind == Quantization::Kind::Float8)
    return llm::Float8EncodingAttr::get(context, run, scale);
  return llm::TableEncodingAttr::get(
      context, given.bits, run, scale, given.hasAddends,
      given.sharedTable.empty() ? nullptr : DenseF32ArrayAttr::get(context, given.sharedTable));
}

InputOrder::InputOrder(const QuantizedMatrix &matrix) {
  const int64_t run = std::max(runOf(matrix), kGroup);
  for (int32_t group = 0; const std::vector<int32_t> &members : inputsByGroup(matrix)) {
    if (!members.empty()) {
      inputs.resize(roundUp(std::ssize(inputs), run), kPadding);
      groups.resize(inputs.size() / kGroup, groups.empty() ? 0 : groups.back());
      llvm::append_range(inputs, members);
      groups.resize(ceilDiv(std::ssize(inputs), kGroup), group);
    }
    ++group;
  }
  const std::vector<float> &table = matrix.quantization.sharedTable;
  if (std::ssize(inputs) != matrix.inputs && !table.empty() && !llvm::is_contained(table, 0.0F))
    refuse("{}: tensor {} has groups of {} inputs, which need padding to a multiple of {}, but its "
           "table has no zero to pad with. Quantize the model with NF4 or FP4's own table.",
           matrix.file, matrix.tensor, matrix.quantization.group, kGroup);
  // With no tensors there is no order to read, but a plan must cost what the real one will.
  const bool unknown = matrix.quantization.reordered && matrix.groupOfInput.empty();
  isNatural = !unknown && std::ssize(inputs) == matrix.inputs && llvm::is_sorted(inputs);
}

std::vector<int32_t> InputOrder::columns() const {
  std::vector<int32_t> columns = inputs;
  for (size_t i = 1; i < columns.size(); ++i)
    if (columns[i] == kPadding)
      columns[i] = columns[i - 1];
  return columns;
}

} // namespace ingot::packing
