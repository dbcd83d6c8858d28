// A block takes one KV head of one work item. Its queries, which are the item's tokens times the
// heads of the group, are the matrix unit's right operand, so each key and value is read once for a
// whole tile of them. Each segment of the context gives a softmax state, in three phases:
//
//     scores = keys * queries         each warp takes tiles of keys
//     weights = exp2(scores - max)    16 lanes take one query
//     state = values * weights        each warp takes tiles of dimensions
//
// States are folded in order: here, or by the merge kernel. A key that a query may not see weighs
// exactly 0, and a segment of such keys leaves its state as it was, so no neighbour changes a bit.

#include "kernels/common/split_token.h"
#include "kernels/gpu/kernel.h"
#include "kernels/gpu/matrix_unit.h"
#include "runtime/plan/kernel_abi.h"

#include <cstddef>
#include <numbers>

using namespace mlir;

namespace ingot::kernels::gpu {
namespace {

using fused::SoftmaxState;
using Item = abi::AttentionItem;

constexpr int64_t kWarps = 4;

constexpr int64_t kLanesPerQuery = kSegmentKeys / kOctet;
constexpr int64_t kScoreStride = kSegmentKeys + 4;
constexpr int64_t kBlocksPerMultiprocessor = 4;
/// Below every score. Unlike infinity, it can be subtracted from itself.
constexpr double kNever = -1e30;

/// Weights are scaled up by this power of two, so that few are subnormal as f16: gfx90a drops
/// those.
constexpr int64_t kWeightExponent = 14;

/// How two softmax states become one. Scores are in units of log 2.
struct Fold {
  Fold(Block &e, Val earlierMaximum, Val laterMaximum)
      : maximum(max(earlierMaximum, laterMaximum)), earlier(e.exp2(earlierMaximum - maximum)),
        later(e.exp2(laterMaximum - maximum)) {}
  Fold(Val earlierFactor, Val laterFactor) : earlier(earlierFactor), later(laterFactor) {}

  Val operator()(Val earlierSum, Val laterSum) const {
    return fma(laterSum, later, earlierSum * earlier);
  }

  Val maximum, earlier, later;
};

class AttentionGenerator {
public:
  AttentionGenerator(const Destination &destination, fused::AttentionOp op, int64_t group,
                     int64_t queries)
      : name_(functionName(destination, "_q" + Twine(queries))), e_(destination, name_, kWarps),
        op_(op), unit_(e_, e_.f16), headSize_(op.getCache().getType().getHeadSize()), group_(group),
        queries_(queries), queryTiles_(queries / unit_.columns()),
        kv_(e_.kvLayout(op.getCache().getType())), window_(op.getCache().getType().getWindow()),
        state_(headSize_), ownTiles_(ceilDiv(kv_.paddedHead / kTile, kWarps)),
        passes_(queries * kLanesPerQuery / e_.threads),
        queryStride_(unit_.sharedStride(kv_.paddedHead)),
        weightStride_(unit_.sharedStride(kSegmentKeys)),
        sharedQueries_(e_.shared(e_.i16, queries * queryStride_)),
        scores_(e_.shared(e_.f32, queries * kScoreStride)),
        weights_(e_.shared(e_.i16, queries * weightStride_)),
        factors_(e_.shared(e_.f32, 2 * queries)), finals_(e_.shared(e_.f32, 2 * queries)) {}

  Variant emit(int64_t maxRows) {
    const int64_t kvHeads = op_.getCache().getType().getHeads();
    const int64_t blocks = std::min(
        ceilDiv(kBlocksPerMultiprocessor * e_.options.target.card.multiprocessors, kvHeads),
        kernels::maxRows(llm::Domain::AttentionItems, e_.options.limits));
    e_.loop(e_.blockX, e_.count(llm::Domain::AttentionItems), blocks, [&](Val number) {
      readItem(number);
      e_.loop(0, window_ == 0 ? item_.queries : select(isBeforeWindow(), 0, item_.queries),
              queries_, [&](Val firstQuery) { attend(firstQuery); });
    });
    return {name_, e_.threads, maxRows, [blocks](int64_t) { return blocks; }, kvHeads};
  }

private:
  Val itemField(size_t offset) {
    return e_.field<Item>(op_.getItems(), item_.number, offset).load();
  }
  Val itemIndex(size_t offset) { return itemField(offset).zeroExtend(e_.i64); }

  Val isWhole() { return equal(itemField(offsetof(Item, segment)), abi::kWholeContext); }

  /// Only a split item can be, and its state is never merged.
  Val isBeforeWindow() {
    const Val firstSeen = e_.firstVisible(item_.firstPosition.to(e_.i32), window_) / kSegmentKeys;
    const Val segment = itemField(offsetof(Item, segment));
    return (segment > abi::kWholeContext) & (segment < firstSeen);
  }

  /// The other fields are read where they are used, which spares AMD's few scalar registers.
  void readItem(Val number) {
    item_.number = number;
    item_.firstToken = itemIndex(offsetof(Item, firstToken));
    item_.queries = itemIndex(offsetof(Item, tokenCount)) * group_;
    item_.pages = e_.memory(op_.getPageTables()) + itemIndex(offsetof(Item, pageTable));

    item_.firstPosition =
        (e_.memory(op_.getPositions()) + item_.firstToken).load().zeroExtend(e_.i64);
  }

  /// Queries past the item's end repeat its last, and are never stored.
  Val queryAt(Val inTile) const { return min(firstQuery_ + inTile, item_.queries - 1); }
  Val tokenOf(Val query) const { return (query.to(e_.i32) / group_).zeroExtend(e_.i64); }
  Val headOf(Val query) const { return e_.blockY * group_ + (query - tokenOf(query) * group_); }
  Val positionOf(Val query) const { return item_.firstPosition + tokenOf(query); }

  /// The query whose softmax this lane works on in one pass.
  Val softmaxQuery(int64_t pass) const { return (e_.thread + pass * e_.threads) / kLanesPerQuery; }

  /// Keys that no query sees fall in the nearest strip, so that only the sequence's pages are read.
  Ptr stripOf(Val key) {
    Val present = min(key, lastPosition_).to(e_.i32);
    if (window_ != 0)
      present = max(present, oldest_);
    const Val page = (item_.pages + (present / kv_.pageTokens).zeroExtend(e_.i64)).loadIndex();
    const Val strip = (present % kv_.pageTokens / kStrip).zeroExtend(e_.i64);
    return e_.memory(op_.getCache()) + page * kv_.page + e_.blockY * kv_.head + strip * kv_.strip;
  }

  /// An octet of a strip as the bits of f16: of one key, or of the values of eight from `token`.
  Val loadOctet(Ptr strip, llm::CacheField field, Val element, Val token) {
    if (!op_.getCache().getType().isScaled())
      return (strip + element).as(e_.i16).load(kOctet);
    const Ptr scales = (strip + kv_.scales(field)).as(e_.f16) + token;
    const Val codes = (strip + element).load(kOctet).to(e_.f16);
    return (codes * scales.load(field == llm::CacheField::Keys ? 0 : kOctet)).bitcast(e_.i16);
  }

  /// For the octet of keys from `first`, an i16 of ones where a key lies between two positions, and
  /// else 0. `oldest` is an i32. Comparisons would each hold two of AMD's scalar registers.
  Val maskBetween(Val first, Val oldest, Val last) {
    const Val lanes = e_.laneNumbers(kOctet).to(e_.i16);
    Val signs = lanes - min((last + 1 - first).to(e_.i32), kOctet).to(e_.i16);
    if (window_ != 0)
      signs = signs & ((max(oldest - first.to(e_.i32), 0) - 1).to(e_.i16) - lanes);
    return 0 - (signs >> 15);
  }

  /// cap * tanh(scores / cap), by the hardware's exponential.
  Val capped(Val scores, double cap) {
    return cap - 2 * cap / (e_.exp2(scores * (2 * std::numbers::log2e / cap)) + 1);
  }

  /// Runs `body` on this warp's `own`-th tile of dimensions, if the head has that many.
  Vals forOwnTile(int64_t own, const Vals &sums,
                  function_ref<void(Val firstDimension, Vals &)> body) {
    const Val first = (e_.warp + own * kWarps) * kTile;
    if ((own + 1) * kWarps * kTile > kv_.paddedHead)
      return e_.when(first < kv_.paddedHead, sums, [&](Vals &replaced) { body(first, replaced); });
    Vals replaced = sums;
    body(first, replaced);
    return replaced;
  }

  void attend(Val firstQuery) {
    firstQuery_ = firstQuery;
    lastPosition_ = positionOf(queryAt(e_.index(queries_ - 1)));
    oldest_ = e_.firstVisible(positionOf(firstQuery).to(e_.i32), window_);
    stageQueries();
    e_.barrier();

    // [own tile of dimensions][tile of queries], then each pass's maximum and sum.
    const int64_t valueSums = ownTiles_ * queryTiles_;
    Vals state(valueSums, unit_.zero());
    for (int64_t pass = 0; pass < passes_; ++pass)
      state.append({e_.constant(e_.f32, kNever), e_.constant(e_.f32, 0)});
    const Val firstKey =
        max(itemField(offsetof(Item, segment)), oldest_ / kSegmentKeys).zeroExtend(e_.i64) *
        kSegmentKeys;
    const Val endKey = select(isWhole(), lastPosition_ + 1, firstKey + 1);
    state = e_.loop(firstKey, endKey, kSegmentKeys, state, [&](Val segment, Vals &carried) {
      const Val keys = min(lastPosition_ + 1 - segment, kSegmentKeys);
      score(segment, keys);
      e_.barrier();
      for (int64_t pass = 0; pass < passes_; ++pass)
        exponentiate(segment, softmaxQuery(pass), carried[valueSums + 2 * pass],
                     carried[valueSums + 2 * pass + 1]);
      e_.barrier();
      foldValues(weighValues(segment, keys), carried);
    });

    e_.when(equal(e_.lane % kLanesPerQuery, 0), [&] {
      for (int64_t pass = 0; pass < passes_; ++pass)
        (finals_ + softmaxQuery(pass) * 2)
            .store(vectorOf(ArrayRef(state).slice(valueSums + 2 * pass, 2)));
    });
    e_.barrier();
    storeResults(state);
  }

  void stageQueries() {
    const int64_t rowOctets = kv_.paddedHead / kOctet;
    e_.loop(e_.thread, queries_ * rowOctets, e_.threads, [&](Val number) {
      const Val query = queryAt(number / rowOctets);
      const Val first = number % rowOctets * kOctet;
      const Ptr head =
          e_.row(op_.getQueries(), item_.firstToken + tokenOf(query)) + headOf(query) * headSize_;
      Val octet;
      if (headSize_ % kOctet == 0)
        octet = (head + min(first, headSize_ - kOctet)).load(kOctet);
      else
        octet = vectorOf(llvm::map_to_vector(llvm::seq(kOctet), [&](int64_t i) {
          return (head + min(first + i, headSize_ - 1)).load();
        }));
      (sharedQueries_ + number / rowOctets * queryStride_ + first)
          .store(unit_.narrow(withoutPadding(octet, first)));
    });
  }

  Val withoutPadding(Val octet, Val firstDimension) {
    if (headSize_ == kv_.paddedHead)
      return octet;
    return select(e_.firstLanes(headSize_ - firstDimension, kOctet), octet, 0);
  }

  void multiplyQueryTiles(Vals &sums, const Vals &left, Ptr right, int64_t stride) {
    for (int64_t tile = 0; tile < queryTiles_; ++tile)
      sums[tile] = unit_.multiply(sums[tile], left,
                                  unit_.loadRight(right + tile * unit_.columns() * stride, stride));
  }

  void score(Val segment, Val keys) {
    const double scale = op_.getScale().convertToDouble() * std::numbers::log2e;
    e_.loop(e_.warp * kTile, keys, kWarps * kTile, [&](Val firstKey) {
      const Ptr strip = stripOf(segment + firstKey);
      Vals sums(queryTiles_, unit_.zero());
      // A few steps at a time put several loads in flight, and still fit in registers.
      const int64_t inFlight = kStep * (8 / std::ssize(unit_.left()));
      auto multiplySteps = [&](Val firstDimension, int64_t dimensions, Vals &carried) {
        for (int64_t step = 0; step < dimensions; step += kStep) {
          const Vals left = llvm::map_to_vector(unit_.left(), [&](MatrixUnit::Octet octet) {
            const Val first = firstDimension + octet.input + step;
            return withoutPadding(loadOctet(strip, llm::CacheField::Keys,
                                            octet.row * kv_.paddedHead + first, octet.row),
                                  first);
          });
          multiplyQueryTiles(carried, left, sharedQueries_ + firstDimension + step, queryStride_);
        }
      };
      const int64_t whole = kv_.paddedHead / inFlight * inFlight;
      sums = e_.loop(0, whole, inFlight, sums,
                     [&](Val first, Vals &carried) { multiplySteps(first, inFlight, carried); });
      multiplySteps(e_.index(whole), kv_.paddedHead - whole, sums);

      for (auto [tile, sum] : llvm::enumerate(sums))
        for (auto [i, place] : llvm::enumerate(unit_.sums()))
          (scores_ + (place.column + tile * unit_.columns()) * kScoreStride + firstKey + place.row)
              .store(sum[static_cast<int64_t>(i)] * scale);
    });
  }

  /// Writes one query's weights and its fold's factors, and folds its maximum and sum.
  void exponentiate(Val segment, Val query, Val &maximum, Val &sum) {
    const Val firstKey = e_.lane % kLanesPerQuery * kOctet;
    const Val position = positionOf(queryAt(query));
    const Val visible =
        maskBetween(segment + firstKey, e_.firstVisible(position.to(e_.i32), window_), position);
    Val scores = (scores_ + query * kScoreStride + firstKey).load(kOctet);
    if (const std::optional<APFloat> cap = op_.getCap())
      scores = capped(scores, cap->convertToDouble() * std::numbers::log2e);
    scores = select(visible < 0, scores, kNever);
    // The floor keeps the weights at 0 where no key is visible.
    const Val largest =
        max(kNever / 2, e_.reduceLanes(reduceMax(scores), kLanesPerQuery, max)) - kWeightExponent;
    const Val weights = e_.exp2(scores - largest);
    (weights_ + query * weightStride_ + firstKey).store(weights.to(e_.f16));

    const Fold fold(e_, maximum, largest);
    sum = fold(sum, e_.reduceLanes(reduceSum(weights), kLanesPerQuery, operator+));
    maximum = fold.maximum;
    e_.when(equal(firstKey, 0),
            [&] { (factors_ + query * 2).store(vectorOf({fold.earlier, fold.later})); });
  }

  Vals weighValues(Val segment, Val keys) {
    return e_.loop(
        0, keys, kStep, Vals(ownTiles_ * queryTiles_, unit_.zero()), [&](Val step, Vals &sums) {
          for (int64_t own = 0; own < ownTiles_; ++own) {
            Val *tiles = sums.begin() + own * queryTiles_;
            const Vals updated = forOwnTile(
                own, Vals(tiles, tiles + queryTiles_), [&](Val firstDimension, Vals &carried) {
                  const Vals left = llvm::map_to_vector(unit_.left(), [&](MatrixUnit::Octet octet) {
                    const Val key = segment + step + octet.input;
                    const Val token = octet.input % kStrip;
                    const Val element = (firstDimension + octet.row) * kStrip + token + kv_.values;
                    // A weight of 0 would not cancel the NaN that an unwritten value may be.
                    return loadOctet(stripOf(key), llm::CacheField::Values, element, token) &
                           maskBetween(key, oldest_, lastPosition_);
                  });
                  multiplyQueryTiles(carried, left, weights_ + step, weightStride_);
                });
            llvm::copy(updated, tiles);
          }
        });
  }

  void foldValues(const Vals &latest, Vals &totals) {
    for (int64_t tile = 0; tile < queryTiles_; ++tile) {
      Vals earlier;
      Vals later;
      for (const MatrixUnit::Place &place : unit_.sums()) {
        const Val factors = (factors_ + (place.column + tile * unit_.columns()) * 2).load(2);
        earlier.push_back(factors[0]);
        later.push_back(factors[1]);
      }
      const Fold fold(vectorOf(earlier), vectorOf(later));
      for (int64_t i = tile; i < std::ssize(latest); i += queryTiles_)
        totals[i] = fold(totals[i], latest[i]);
    }
  }

  void storeResults(const Vals &totals) {
    auto partialOf = [&](Val query) {
      return e_.row(op_.getPartials(), itemIndex(offsetof(Item, partial))) +
             headOf(query) * state_.size;
    };
    auto forOwnSums = [&](function_ref<void(Val inTile, Val dimension, Val sum)> store) {
      for (int64_t i = 0; i < ownTiles_ * queryTiles_; ++i)
        for (auto [number, place] : llvm::enumerate(unit_.sums())) {
          const Val inTile = place.column + i % queryTiles_ * unit_.columns();
          const Val dimension = (e_.warp + i / queryTiles_ * kWarps) * kTile + place.row;
          const Val sum = totals[i][static_cast<int64_t>(number)];
          e_.when((firstQuery_ + inTile < item_.queries) & (dimension < headSize_),
                  [&] { store(inTile, dimension, sum); });
        }
    };
    e_.when(isWhole(), [&] {
      forOwnSums([&](Val inTile, Val dimension, Val sum) {
        const Val query = firstQuery_ + inTile;
        const Ptr row = e_.row(op_.getResult(), item_.firstToken + tokenOf(query));
        e_.storeRounded(row + headOf(query) * headSize_ + dimension,
                        sum / (finals_ + inTile * 2 + 1).load());
      });
    });
    e_.when(equal(isWhole(), 0), [&] {
      forOwnSums([&](Val inTile, Val dimension, Val sum) {
        (partialOf(firstQuery_ + inTile) + dimension).store(sum);
      });
      e_.when(e_.thread < min(item_.queries - firstQuery_, queries_), [&] {
        (partialOf(firstQuery_ + e_.thread) + state_.maximum)
            .store((finals_ + e_.thread * 2).load(2));
      });
    });
  }

  std::string name_;
  Block e_;
  fused::AttentionOp op_;
  MatrixUnit unit_;
  int64_t headSize_;
  /// Query heads for each KV head.
  int64_t group_;
  /// Queries that the block takes at once.
  int64_t queries_;
  int64_t queryTiles_;
  KvLayout kv_;
  int64_t window_;
  SoftmaxState state_;
  /// Tiles of dimensions for each warp, and queries for each run of kLanesPerQuery lanes.
  int64_t ownTiles_;
  int64_t passes_;
  int64_t queryStride_;
  int64_t weightStride_;
  /// Each has a row for each query. The last two hold its fold's factors, and its maximum and sum.
  Ptr sharedQueries_, scores_, weights_, factors_, finals_;

  struct {
    Val number, firstToken, firstPosition, queries;
    Ptr pages;
  } item_;
  /// Of the tile of queries at work, with the first and last key that any of them sees.
  Val firstQuery_, oldest_, lastPosition_;
};

} // namespace

Variants emitAttention(const Destination &destination, fused::AttentionOp op) {
  const llm::KvType cache = op.getCache().getType();
  const int64_t group = llm::widthOf(op.getQueries()) / cache.getHeadSize() / cache.getHeads();
  const int64_t columns = tileColumns(destination.options.target.architecture);
  // More would spill registers with large heads, and on AMD leave shared memory for one block.
  const int64_t most =
      destination.options.target.architecture.isNvidia() && cache.getHeadSize() <= 128 ? 32 : 16;
  auto queriesFor = [&](int64_t tokens) {
    return std::min(roundUp(tokens * group, columns), most);
  };

  // The smallest steps are nearly always decoding, with one token in each item.
  Variants variants;
  if (queriesFor(1) < queriesFor(kItemTokens))
    variants.push_back(AttentionGenerator(destination, op, group, queriesFor(1)).emit(columns));
  variants.push_back(
      AttentionGenerator(destination, op, group, queriesFor(kItemTokens)).emit(kAnyRows));
  return variants;
}

/// A block for each head of each split token, and a thread for each dimension.
Variants emitMergeAttention(const Destination &destination, fused::MergeAttentionOp op) {

  const int64_t headSize = op.getHeadSizeAttr().getInt();
  const SoftmaxState state(headSize);
  const int64_t warpLanes = destination.options.target.architecture.warpLanes();
  Block e(destination, functionName(destination), roundUp(headSize, 64) / warpLanes);

  e.when((e.blockX < e.count(llm::Domain::SplitTokens)) & (e.thread < headSize), [&] {
    const SplitToken split(e, op, e.blockX);
    const Val zero = e.constant(e.f32, 0);
    const Vals total =
        e.loop(split.firstPartial, split.endPartial, 1, {e.constant(e.f32, kNever), zero, zero},
               [&](Val number, Vals &carried) {
                 const Ptr later = e.row(op.getPartials(), number) + e.blockY * state.size;
                 const Fold fold(e, carried[0], (later + state.maximum).load());
                 carried = {fold.maximum, fold(carried[1], (later + state.sum).load()),
                            fold(carried[2], (later + e.thread).load())};
               });
    const Ptr row = e.row(op.getResult(), split.token);
    e.storeRounded(row + e.blockY * headSize + e.thread, total[2] / total[1]);
  });
  return {{functionName(destination), e.threads, kAnyRows, std::identity(),
           llm::widthOf(op.getResult()) / headSize}};
}

} // namespace ingot::kernels::gpu
