#include "kernels/cpu/weight_decoder.h"

#include "kernels/cpu/instructions.h"

using namespace mlir;

namespace ingot::kernels::cpu {

WeightDecoder::WeightDecoder(Task &e, Value matrix, Val panel)
    : e_(e), layout_(matrixLayout(cast<RankedTensorType>(matrix.getType()))),
      panel_(e.memory(matrix) + panel * layout_.panelBytes) {}

Ptr WeightDecoder::step(Val number) const {
  if (!layout_.affine)
    return panel_ + number * stepBytes();
  const int64_t steps = kGroup / stepInputs();
  return group(number / steps) + number % steps * stepBytes();
}

Val WeightDecoder::floats(Val number, int64_t input, Columns columns) const {
  const Ptr first = step(number);
  if (layout_.affine) {
    const Val code = (codes(first, input / kQuad, columns) >> (input % kQuad * 8)) & 0xff;
    return (code - layout_.affine.getZero()).to(e_.f32) *
           scales(group(number / (kGroup / stepInputs())), columns);
  }
  if (!layout_.floatStorage.isBF16())
    return loadWidened(e_, first.as(layout_.floatStorage) + columns.index() + input * kPanel,
                       columns.lanes);
  const Val pairs =
      (first.as(e_.i32) + columns.first + (columns.offset + input * kChunk)).load(columns.lanes);
  return (columns.upperHalf ? pairs & 0xffff0000 : pairs << 16).bitcast(e_.f32);
}

Val WeightDecoder::codes(Ptr first, int64_t quad, Columns columns) const {
  const int64_t quadsInWord = 8 / layout_.bits;
  const Val words =
      (first.as(e_.i32) + columns.index() + quad / quadsInWord * kPanel).load(columns.lanes);
  return layout_.bits == 8 ? words : (words >> (quad % 2 * 4)) & 0x0f0f0f0f;
}

Val WeightDecoder::scales(Ptr group, Columns columns) const {
  return loadWidened(e_, (group + layout_.codeBytes).as(e_.f16) + columns.index(), columns.lanes);
}

} // namespace ingot::kernels::cpu
