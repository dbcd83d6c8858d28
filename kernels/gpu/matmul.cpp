// Weights are the matrix unit's left operand and tokens its right, so one token wastes little of
// it. A warp owns one tile of outputs, and streams its weights from global memory into registers,
// loading the next run while it multiplies this one.
//
// The inputs are cut into fixed segments, each summed from zero, and the segments are added in
// order. With few tokens, a block's warps take a segment each, which keeps enough loads in flight.
// With many, one warp takes them in turn. Both do the same instructions, so they give the same
// bits.

#include "kernels/gpu/addends.h"
#include "kernels/gpu/evaluator.h"
#include "kernels/gpu/kernel.h"
#include "kernels/gpu/weight_decoder.h"

using namespace mlir;

namespace ingot::kernels::gpu {
namespace {

constexpr int64_t kMaxWarps = 8;
constexpr int64_t kMinWarps = 4;
/// Warps for each multiprocessor that cover memory's latency.
constexpr int64_t kWarpsToStream = 16;
/// Beyond this many tokens, activations are worth sharing through shared memory.
constexpr int64_t kFewTokens = 32;
constexpr int64_t kManyTokens = 64;
/// Blocks of few tokens may serve up to this many, and then read each weight 8 times.
constexpr int64_t kMostInFewTokenBlocks = 8 * kFewTokens;
/// What a thread can spare for activations that it loads a run ahead.
constexpr int64_t kActivationRegisters = 32;
/// Keeps the rows of the product apart in the banks, and each aligned for 16-byte loads.
constexpr int64_t kProductPadding = 4;

/// How the inputs are cut. It depends on the weight's shape and the target alone.
struct Segments {
  Segments(fused::MatmulOp op, const Target &target) {
    const MatrixLayout layout = matrixLayout(op.getWeight().getType());
    const bool interleaved =
        llvm::any_of(op.getEpilogue().getOps<llm::SplitOp>(), [](llm::SplitOp split) {
          return split.getArrangement().getOrder() == llm::Order::Interleaved;
        });
    tiles = layout.panels * kPanel / kTile;
    tilesTogether = interleaved ? kPanel / kTile : 1;
    while (count * tilesTogether < kMaxWarps && layout.runs >= 2 * count &&
           tiles * count < kWarpsToStream * target.card.multiprocessors)
      count *= 2;
    runs = ceilDiv(layout.runs, count);
  }

  int64_t tiles;
  /// Neighbouring tiles that one epilogue reads.
  int64_t tilesTogether;
  /// The last few may be short, or empty.
  int64_t count = 1;
  int64_t runs;
};

/// What one block covers. Its warps are [segment][tile].
struct BlockShape {
  int64_t tokens;
  int64_t tiles;
  int64_t segments;
};

class MatmulGenerator {
public:
  MatmulGenerator(const Destination &destination, fused::MatmulOp op, const Segments &segments,
                  BlockShape shape)
      : name_(functionName(destination, "_t" + Twine(shape.tokens))),
        e_(destination, name_, shape.tiles * shape.segments,
           shape.tokens < kFewTokens ? kWarpsToStream : 1),
        op_(op), segments_(segments), shape_(shape), weights_(e_, op.getWeight()),
        unit_(e_, weights_.operandType()), tokenTiles_(shape.tokens / unit_.columns()),
        runInputs_(weights_.runSteps() * kStep),
        productStride_(shape.tiles * kTile + kProductPadding),
        columnBlocks_(ceilDiv(segments.tiles, shape.tiles)) {}

  Variant emit(int64_t maxRows) {
    // Blocks that share weights are neighbours, so that only the first misses the cache.
    const Val rows = e_.count(fused::workDomain(op_));
    const Val rowBlocks = ((rows + (shape_.tokens - 1)) / shape_.tokens).to(e_.i32);
    const Val block = e_.blockX.to(e_.i32);
    e_.when(block < rowBlocks * columnBlocks_, [&] {
      firstRow_ = (block % rowBlocks).zeroExtend(e_.i64) * shape_.tokens;
      lastRow_ = rows - 1;
      firstTile_ = (block / rowBlocks).zeroExtend(e_.i64) * shape_.tiles;
      weights_.startTile(unit_, min(firstTile_ + e_.warp % shape_.tiles, segments_.tiles - 1));
      BlockProduct product{.sums = shape_.tokens <= kFewTokens ? multiplyFew() : multiplyMany(),
                           .segments = shape_.segments,
                           .segmentStride = shape_.tokens * productStride_,
                           .tokenStride = productStride_,
                           .columns = shape_.tiles * kTile,
                           .firstOutput = firstTile_ * kTile,
                           .firstRow = firstRow_,
                           .tokens = min(rows - firstRow_, shape_.tokens)};
      if (weights_.layout().encoding.hasAddends)
        addAddends(e_, op_, product);
      emitEpilogue(product);
    });
    return {name_, e_.threads, maxRows,
            [tokens = shape_.tokens, columns = columnBlocks_](int64_t most) {
              return ceilDiv(most, tokens) * columns;
            }};
  }

private:
  /// Eight activations, as stored. Tokens past the step's end repeat its last, and are never
  /// stored.
  Val loadActivations(Val token, Val input) {
    const Ptr row = e_.row(op_.getInput(), min(firstRow_ + token, lastRow_));
    const int64_t width = llm::widthOf(op_.getInput());
    if (width % runInputs_ == 0)
      return (row + input).load(kOctet);
    const Val octet = (row + min(input, rowStride(width) - kOctet)).load(kOctet);
    return select(e_.firstLanes(width - input, kOctet), octet, 0);
  }

  /// Adds one run to the sums of each tile of tokens.
  void multiplyRun(MutableArrayRef<Val> sums, ArrayRef<Val> loaded,
                   function_ref<Vals(int64_t firstToken, int64_t firstInput)> right) {
    for (int64_t step = 0; step < weights_.runSteps(); ++step) {
      const Vals left = weights_.decode(unit_, loaded, step);
      for (int64_t tile = 0; tile < tokenTiles_; ++tile)
        sums[tile] = unit_.multiply(sums[tile], left, right(tile * unit_.columns(), step * kStep));
    }
  }

  void storeSums(ArrayRef<Val> sums, Ptr product) {
    const Ptr own = product + e_.warp % shape_.tiles * kTile;
    for (auto [tile, sum] : llvm::enumerate(sums))
      for (auto [i, place] : llvm::enumerate(unit_.sums()))
        (own + (place.column + tile * unit_.columns()) * productStride_ + place.row)
            .store(sum[static_cast<int64_t>(i)]);
  }

  /// Activations come straight from global memory, as no two warps of a segment would share many.
  Ptr multiplyFew() {
    const Val segment = e_.warp / shape_.tiles;
    const int64_t runs = weights_.layout().runs;
    const Val firstRun = segment * segments_.runs;
    const Val endRun = min(firstRun + segments_.runs, runs);

    auto loadRight = [&](Val run, int64_t firstToken, int64_t firstInput) {
      return llvm::map_to_vector(unit_.right(), [&](MatrixUnit::Octet octet) {
        return unit_.narrow(
            loadActivations(octet.row + firstToken, run * runInputs_ + octet.input + firstInput));
      });
    };
    // Loads return in order on AMD, so waiting for an activation would wait for the next weights
    // too. Where registers allow, activations travel with their weights.
    const int64_t operandOctets = std::ssize(unit_.right());
    const int64_t runOctets = weights_.runSteps() * tokenTiles_ * operandOctets;
    const int64_t ahead = runOctets * kLoadBytes / 4 <= kActivationRegisters ? runOctets : 0;
    auto loadAhead = [&](Val run) {
      Vals loaded = weights_.load(run);
      for (int64_t input = 0; ahead != 0 && input < runInputs_; input += kStep)
        for (int64_t token = 0; token < shape_.tokens; token += unit_.columns())
          loaded.append(loadRight(run, token, input));
      return loaded;
    };

    Vals state(tokenTiles_, unit_.zero());
    state.append(loadAhead(min(firstRun, runs - 1)));
    state = e_.loop(firstRun, endRun, 1, state, [&](Val run, Vals &carried) {
      const Vals current(carried.begin() + tokenTiles_, carried.end());
      const Vals next =
          e_.when(run + 1 < endRun, current, [&](Vals &loaded) { loaded = loadAhead(run + 1); });
      multiplyRun(carried, ArrayRef(current).drop_back(ahead),
                  [&](int64_t firstToken, int64_t firstInput) -> Vals {
                    if (ahead == 0)
                      return loadRight(run, firstToken, firstInput);
                    const int64_t operand =
                        firstInput / kStep * tokenTiles_ + firstToken / unit_.columns();
                    return Vals(ArrayRef(current).take_back(ahead).slice(operand * operandOctets,
                                                                         operandOctets));
                  });
      llvm::copy(next, carried.begin() + tokenTiles_);
    });

    const int64_t segmentSize = shape_.tokens * productStride_;
    const Ptr product = e_.shared(e_.f32, shape_.segments * segmentSize);
    storeSums(ArrayRef(state).take_front(tokenTiles_), product + segment * segmentSize);
    e_.barrier();
    return product;
  }

  /// The octets of one run of activations that this thread moves to shared memory.
  void forStagedOctets(function_ref<void(Val token, Val input)> body) {
    const int64_t rowOctets = runInputs_ / kOctet;
    for (int64_t first = 0; first < shape_.tokens * rowOctets; first += e_.threads)
      body(e_.thread / rowOctets + first / rowOctets, e_.thread % rowOctets * kOctet);
  }

  /// Weights, then activations to stage.
  Vals loadRun(Val run) {
    Vals loaded = weights_.load(run);
    forStagedOctets([&](Val token, Val input) {
      loaded.push_back(loadActivations(token, run * runInputs_ + input));
    });
    return loaded;
  }

  /// Activations pass through two buffers in shared memory, so each run needs one barrier.
  Ptr multiplyMany() {
    const int64_t runs = weights_.layout().runs;
    const int64_t stride = unit_.sharedStride(runInputs_);
    const int64_t bufferSize = shape_.tokens * stride;
    // The product takes the buffers' place at the end.
    const Ptr product = e_.shared(e_.f32, std::max(bufferSize, shape_.tokens * productStride_));
    const int64_t staged = shape_.tokens * runInputs_ / kOctet / e_.threads;

    auto multiplyAndLoadNext = [&](Val run, Vals &carried) {
      const Vals current(carried.begin() + tokenTiles_, carried.end());
      const Ptr buffer = product.as(e_.i16) + run % 2 * bufferSize;
      const Val *octet = current.end() - staged;
      forStagedOctets([&](Val token, Val input) {
        (buffer + token * stride + input).store(unit_.narrow(*octet++));
      });
      e_.barrier();
      const Vals next =
          e_.when(run + 1 < runs, current, [&](Vals &loaded) { loaded = loadRun(run + 1); });
      multiplyRun(carried, ArrayRef(current).drop_back(staged),
                  [&](int64_t firstToken, int64_t firstInput) {
                    return unit_.loadRight(buffer + (firstToken * stride + firstInput), stride);
                  });
      llvm::copy(next, carried.begin() + tokenTiles_);
    };

    // Both loops carry a sum for each tile of tokens, then the run that was loaded ahead.
    Vals state(tokenTiles_, unit_.zero());
    state.append(loadRun(e_.index(0)));
    if (segments_.count == 1) {
      state = e_.loop(0, runs, 1, state, multiplyAndLoadNext);
    } else {
      state = e_.loop(0, runs, segments_.runs, state, [&](Val firstRun, Vals &totals) {
        Vals segment = totals;
        std::fill_n(segment.begin(), tokenTiles_, unit_.zero());
        segment = e_.loop(firstRun, min(firstRun + segments_.runs, runs), 1, segment,
                          multiplyAndLoadNext);
        for (int64_t tile = 0; tile < tokenTiles_; ++tile)
          segment[tile] = totals[tile] + segment[tile];
        totals = segment;
      });
    }
    e_.barrier();
    storeSums(ArrayRef(state).take_front(tokenTiles_), product);
    e_.barrier();
    return product;
  }

  /// Each thread takes octets of the product.
  void emitEpilogue(const BlockProduct &product) {
    const int64_t rowOctets = product.columns / kOctet;
    e_.loop(e_.thread, product.tokens * rowOctets, e_.threads, [&](Val number) {
      const Val token = number / rowOctets;
      const Val inBlock = number % rowOctets * kOctet;
      const Val merged = product.firstOutput + inBlock;
      Evaluator epilogue(e_, op_.getEpilogue(), firstRow_ + token, [&](Value part, Val) {
        return product.total(token, inBlock + PartPlace(part).offset, kOctet);
      });
      for (OpOperand *output : outputsOf(op_.getEpilogue())) {
        const PartPlace place(fused::productPart(output->get(), op_.getEpilogue()));
        const Val column =
            (merged / kPanel - place.firstPanel) * place.columnsInPanel + merged % kPanel;
        e_.when((merged % kPanel < place.columnsInPanel) & (column > -1) &
                    (column < llm::widthOf(output->get())),
                [&] { epilogue.store(*output, column); });
      }
    });
  }

  std::string name_;
  Block e_;
  fused::MatmulOp op_;
  const Segments &segments_;
  BlockShape shape_;
  WeightDecoder weights_;
  MatrixUnit unit_;
  int64_t tokenTiles_;
  int64_t runInputs_;
  int64_t productStride_;
  int64_t columnBlocks_;
  Val firstRow_, lastRow_, firstTile_;
};

} // namespace

Variants emitMatmul(const Destination &destination, fused::MatmulOp op) {
  const Target &target = destination.options.target;
  const Segments segments(op, target);
  const int64_t mostRows = maxRows(fused::workDomain(op), destination.options.limits);
  const int64_t tiles = std::max(segments.tilesTogether, kMinWarps / segments.count);

  // Blocks of many tokens are large, so they take over only once there are enough of them.
  const int64_t rowBlocksToFill =
      ceilDiv(ceilDiv(3 * target.card.multiprocessors, 4), ceilDiv(segments.tiles, kMaxWarps));
  const int64_t fewUpTo =
      std::clamp((rowBlocksToFill - 1) * kManyTokens, kFewTokens, kMostInFewTokenBlocks);
  const int64_t oneTile = tileColumns(target.architecture);

  Variants variants;
  for (const auto &[tokens, upTo] : {std::pair(oneTile, oneTile), std::pair(kFewTokens, fewUpTo)}) {
    variants.push_back(
        MatmulGenerator(destination, op, segments, {tokens, tiles, segments.count}).emit(upTo));
    if (mostRows <= upTo)
      return variants;
  }
  variants.push_back(
      MatmulGenerator(destination, op, segments, {kManyTokens, kMaxWarps, 1}).emit(kAnyRows));
  return variants;
}

} // namespace ingot::kernels::gpu
