#include "kernels/gpu/weight_decoder.h"

using namespace mlir;

namespace ingot::kernels::gpu {
namespace {

constexpr int64_t kLoadWords = kLoadBytes / 4;
/// The bits of 1024 as an f16, whose last place is worth 1.
constexpr int64_t kF16OfThousand24 = 0x6400;

} // namespace

WeightDecoder::WeightDecoder(Block &e, Value matrix)
    : e_(e), layout_(matrixLayout(cast<RankedTensorType>(matrix.getType()))),
      matrix_(e.memory(matrix)),
      operand_(gpu::operandType(cast<RankedTensorType>(matrix.getType()), e.options.wideRange)) {}

Ptr WeightDecoder::runAt(Val tile, Val run) const {
  return matrix_ + tile * (layout_.runs * layout_.runBytes) + run * layout_.runBytes;
}

Vals WeightDecoder::load(Val tile, Val run) const {
  const Ptr first = runAt(tile, run);
  const int64_t lanes = distinctLanes(e_.architecture.instruction);
  const Ptr own = first + e_.lane % lanes * kLoadBytes;
  Vals loaded;
  for (int64_t offset = 0; offset < layout_.codeBytes; offset += lanes * kLoadBytes)
    loaded.push_back((own + offset).as(e_.i32).load(kLoadWords));
  if (layout_.affine) {
    const Val row = e_.architecture.isNvidia() ? e_.lane / 4 : e_.lane % 8;
    loaded.push_back((first + layout_.codeBytes + row * kLoadBytes).as(e_.i32).load(kLoadWords));
  }
  return loaded;
}

Vals WeightDecoder::decode(const MatrixUnit &unit, ArrayRef<Val> loaded, int64_t step) const {
  const int64_t octetWords = kOctet * layout_.bits / 32;
  Vals octets;
  for (auto [number, octet] : llvm::enumerate(unit.left())) {
    const int64_t word =
        (step * std::ssize(unit.left()) + static_cast<int64_t>(number)) * octetWords;
    const Val words = loaded[word / kLoadWords].slice(word % kLoadWords, octetWords);
    if (!layout_.affine) {
      octets.push_back(unit.narrow(words.bitcast(layout_.floatStorage)));
      continue;
    }
    const Val scales = loaded.back().bitcast(e_.f16);
    const Val scale = select(octet.row < 8, scales[scaleIndex<int64_t>(0, step)],
                             scales[scaleIndex<int64_t>(8, step)]);
    if (operand_.isBF16()) {
      octets.push_back(unit.narrow(dequantize(words, scale)));
      continue;
    }
    // Two weights at a time, and exact until the product rounds.
    const Val biased = (spread(words) | kF16OfThousand24).bitcast(e_.f16);
    octets.push_back(((biased - (1024 + layout_.affine.getZero())) * scale).bitcast(e_.i16));
  }
  return octets;
}

Val WeightDecoder::gather(Val output, Val firstInput) const {
  const int64_t inputs = runSteps() * kStep;
  const Ptr run = runAt(output / kTile, firstInput / inputs);
  const Val row = output % kTile;
  const Val offset =
      octetOffset(e_.architecture.instruction, layout_.bits, row, firstInput % inputs / kOctet);
  const Val words = (run + offset).as(e_.i32).load(kOctet * layout_.bits / 32);
  if (!layout_.affine)
    return words.bitcast(layout_.floatStorage).to(e_.f32);
  const Ptr scales = (run + layout_.codeBytes).as(e_.f16);
  return dequantize(words, (scales + scaleIndex(row, firstInput % inputs / kStep)).load());
}

Val WeightDecoder::spread(Val words) const {
  const int64_t pairsInWord = 16 / layout_.bits;
  const int64_t mask = ((int64_t{1} << layout_.bits) - 1) * 0x10001;
  Vals pairs;
  for (int64_t pair = 0; pair < kOctet / 2; ++pair)
    pairs.push_back((words[pair / pairsInWord] >> (pair % pairsInWord * layout_.bits)) & mask);
  return vectorOf(pairs).bitcast(e_.i16);
}

Val WeightDecoder::dequantize(Val words, Val scale) const {
  return (spread(words) - layout_.affine.getZero()).to(e_.f32) * scale.to(e_.f32);
}

} // namespace ingot::kernels::gpu
