#include "compiler/packing/recipe.h"

#include "runtime/support/error.h"
#include "runtime/support/narrow_float.h"

#include <cstring>

namespace ingot::packing {
namespace {

/// The stored output that lands at place `output` of a slice.
int64_t storedOutput(llm::SliceAttr slice, int64_t output) {
  if (const int64_t head = slice.getPairedHead())
    output = output / head * head + output % head / 2 + output % 2 * (head / 2);
  return slice.getFirst() + output;
}

template <typename Stored, typename Widen>
void readColumn(Bytes data, int64_t first, int64_t stride, int64_t count, Widen widen,
                Block<float> &block, int64_t column) {
  for (int64_t input = 0; input < count; ++input) {
    Stored stored;
    std::memcpy(&stored, data.data() + (first + input * stride) * sizeof(Stored), sizeof(Stored));
    block[input][column] = widen(stored);
  }
}

} // namespace

Recipe::Recipe(llm::WeightOp weight, const Checkpoint &checkpoint)
    : inputs_(weight.getType().getRank() == 1 ? 1 : weight.getType().getDimSize(1)),
      sources_(roundUp(weight.getType().getDimSize(0), kPanel)) {
  const llvm::SmallVector<int64_t> widths = weight.getSliceWidths();
  const std::optional<llm::ArrangementAttr> arrangement = weight.getArrangement();
  for (auto [part, slice] : llvm::enumerate(weight.getSlices().getAsRange<llm::SliceAttr>())) {
    const auto &tensor = *checkpoint.tensors().find(slice.getTensor().str());
    for (int64_t output = 0; output < slice.getCount(); ++output) {
      const int64_t stored = storedOutput(slice, output);
      sources_[arrangement ? arrangement->locate(widths, part, output) : output] =
          slice.getTransposed() ? Source{&tensor, stored, tensor.second.shape.back()}
                                : Source{&tensor, stored * inputs_, 1};
    }
  }
}

void Recipe::read(int64_t panel, int64_t group, Block<float> &block) const {
  block = {};
  const int64_t count = std::min(kGroup, inputs_ - group * kGroup);
  for (int64_t column = 0; column < kPanel; ++column) {
    const Source &source = sources_[panel * kPanel + column];
    if (!source.tensor)
      continue;
    const Tensor &tensor = source.tensor->second;
    const int64_t first = source.firstElement + group * kGroup * source.inputStride;
    if (tensor.type == ScalarType::F32)
      readColumn<float>(tensor.data, first, source.inputStride, count, std::identity(), block,
                        column);
    else if (tensor.type == ScalarType::F16)
      readColumn<uint16_t>(tensor.data, first, source.inputStride, count, f16ToFloat, block,
                           column);
    else
      readColumn<uint16_t>(tensor.data, first, source.inputStride, count, bf16ToFloat, block,
                           column);
  }
}

void Recipe::refuseValue(int64_t output, float value, std::string_view reason) const {
  const auto &[name, tensor] = *sources_[output].tensor;
  refuse("{}: tensor {} holds {}, {}", tensor.file, name, value, reason);
}

} // namespace ingot::packing
