#include "kernels/cpu/matmul_arithmetic.h"

namespace ingot::kernels::cpu {
namespace {

class FloatArithmetic : public MatmulArithmetic {
public:
  FloatArithmetic(Task &e, const WeightDecoder &weights) : e_(e), weights_(weights) {}

  /// One more line keeps a tile's rows out of each other's cache sets.
  int64_t rowBytes() const override { return weights_.layout().groups * kGroup * 4 + kCacheLine; }

  void prepare(Ptr row, Val group, Val activations) const override {
    (row.as(e_.f32) + group * kGroup).store(activations);
  }

  int64_t registers(int64_t rows, int64_t vectors) const override {
    return rows * vectors + vectors + (e_.target.hasFma ? 2 : 3);
  }

  void accumulate(const Tile &tile) const override {
    llvm::SmallVector<Ptr> places;
    for (int64_t row = 0; row < tile.rows; ++row)
      for (Columns columns : tile.vectors)
        places.push_back(tile.sum(row, columns));
    Vals sums = llvm::map_to_vector(places, [&](Ptr place) { return place.load(e_.target.lanes); });

    const int64_t steps = kGroup / weights_.stepInputs();
    sums =
        e_.loop(tile.firstGroup * steps, tile.endGroup * steps, 1, sums, [&](Val step, Vals &sum) {
          tile.prefetch(weights_.roughly(step, weights_.stepInputs()),
                        weights_.bytesOf(weights_.stepInputs()));
          for (int64_t input = 0; input < weights_.stepInputs(); ++input)
            accumulateInput(tile, step, input, sum);
        });
    for (auto [place, sum] : llvm::zip(places, sums))
      place.store(sum);
  }

private:
  void accumulateInput(const Tile &tile, Val step, int64_t input, Vals &sums) const {
    const Vals weights = llvm::map_to_vector(
        tile.vectors, [&](Columns columns) { return weights_.floats(step, input, columns); });
    const Ptr column = tile.activations.as(e_.f32) + step * weights_.stepInputs();
    Val *sum = sums.begin();
    for (int64_t row = 0; row < tile.rows; ++row) {
      const Val activation =
          (column + (row * rowBytes() / 4 + input)).load().splat(e_.target.lanes);
      for (Val weight : weights) {
        *sum = fma(activation, weight, *sum);
        ++sum;
      }
    }
  }

  Task &e_;
  const WeightDecoder &weights_;
};

} // namespace

std::unique_ptr<MatmulArithmetic> floatArithmetic(Task &e, const WeightDecoder &weights) {
  return std::make_unique<FloatArithmetic>(e, weights);
}

} // namespace ingot::kernels::cpu
