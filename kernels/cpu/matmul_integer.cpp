#include "kernels/cpu/instructions.h"
#include "kernels/cpu/matmul_arithmetic.h"

namespace ingot::kernels::cpu {
namespace {

/// A prepared group is 32-bit words: its integers, their scale, and the dot's starting word. Where
/// each column has a zero of its own, the last is instead minus the integers' sum, as a float.
class IntegerArithmetic : public MatmulArithmetic {
public:
  IntegerArithmetic(Task &e, const WeightDecoder &weights)
      : e_(e), weights_(weights), dot_(e, weights.encoding().bits),
        wide_(dot_.activationBits() == 16), scaleWord_(kGroup * dot_.activationBits() / 32),
        startWord_(scaleWord_ + 1), groupWords_(startWord_ + 1),
        rowWords_(weights.layout().groups * groupWords_) {}

  int64_t rowBytes() const override { return rowWords_ * 4; }

  void prepare(Ptr row, Val group, Val activations) const override {
    const auto [scale, integers] = RoundedGroup(e_, activations, wide_ ? INT16_MAX : INT8_MAX);
    const Ptr words = row.as(e_.i32) + group * groupWords_;
    // Wide activations meet a quad's even codes, then its odd ones.
    auto evenThenOdd = [](int64_t i) { return i / 4 * 4 + i % 2 * 2 + i / 2 % 2; };
    words.store(wide_ ? integers.to(e_.i16).shuffle(kGroup, evenThenOdd) : integers.to(e_.i8));
    (words + scaleWord_).store(scale);
    (words + startWord_)
        .store(hasZeros() ? (0 - reduceSum(integers)).to(e_.f32)
                          : dot_.startingWord(integers, weights_.encoding().middleCode()));
  }

  int64_t registers(int64_t rows, int64_t vectors) const override {
    return rows * vectors + 2 * vectors + 3;
  }

  void accumulate(const Tile &tile) const override {
    e_.loop(tile.firstGroup, tile.endGroup, 1, [&](Val group) {
      const Ptr words = tile.activations.as(e_.i32) + group * groupWords_;
      tile.prefetch(weights_.roughly(group, kGroup), weights_.bytesOf(kGroup));
      addScaled(tile, group, words, dotGroup(tile, group, words));
    });
  }

private:
  bool hasZeros() const { return weights_.encoding().hasZeros; }

  Val broadcast(Ptr words, int64_t row, int64_t word) const {
    return (words + (row * rowWords_ + word)).load().splat(e_.target.lanes);
  }

  /// Each turn of the loop takes two words of every row's activations.
  Vals dotGroup(const Tile &tile, Val group, Ptr words) const {
    Vals sums;
    for (int64_t row = 0; row < tile.rows; ++row)
      sums.append(tile.vectors.size(), hasZeros() ? e_.constant(e_.i32, 0, e_.target.lanes)
                                                  : broadcast(words, row, startWord_));
    return e_.loop(0, scaleWord_ / 2, 1, sums, [&](Val turn, Vals &carried) {
      for (int64_t word = 0; word < 2; ++word) {
        const Vals codes = llvm::map_to_vector(
            tile.vectors, [&](Columns columns) { return codesFor(group, turn, word, columns); });
        Val *sum = carried.begin();
        for (int64_t row = 0; row < tile.rows; ++row) {
          const Val activations = broadcast(words + turn * 2, row, word);
          for (Val vector : codes) {
            *sum = dot_.accumulate(*sum, vector, activations);
            ++sum;
          }
        }
      }
    });
  }

  Val codesFor(Val group, Val turn, int64_t word, Columns columns) const {
    if (!wide_)
      return weights_.codes(group, {turn, 2, word}, columns.index(), columns.lanes);
    const Val pairs = weights_.codes(group, {turn}, columns.index(), columns.lanes).bitcast(e_.i16);
    return (word == 0 ? pairs & 0xff : pairs >> 8).bitcast(e_.i32);
  }

  void addScaled(const Tile &tile, Val group, Ptr words, const Vals &dots) const {
    const Vals weightScales = llvm::map_to_vector(
        tile.vectors, [&](Columns columns) { return weights_.scales(group, columns); });
    const Vals zeros = llvm::map_to_vector(
        tile.vectors, [&](Columns columns) { return weights_.zeros(group, columns); });
    const Val *dot = dots.begin();
    for (int64_t row = 0; row < tile.rows; ++row) {
      const Val rowScale = broadcast(words.as(e_.f32), row, scaleWord_);
      for (auto [columns, weightScale, zero] : llvm::zip(tile.vectors, weightScales, zeros)) {
        const Ptr sum = tile.sum(row, columns);
        Val product = dot_.finish(*dot++).to(e_.f32);
        if (hasZeros())
          product = fma(zero, broadcast(words.as(e_.f32), row, startWord_), product);
        sum.store(fma(product * weightScale, rowScale, sum.load(e_.target.lanes)));
      }
    }
  }

  Task &e_;
  const WeightDecoder &weights_;
  IntegerDot dot_;
  bool wide_;
  int64_t scaleWord_;
  int64_t startWord_;
  int64_t groupWords_;
  int64_t rowWords_;
};

} // namespace

std::unique_ptr<MatmulArithmetic> integerArithmetic(Task &e, const WeightDecoder &weights) {
  return std::make_unique<IntegerArithmetic>(e, weights);
}

} // namespace ingot::kernels::cpu
