// A task is one work item and one KV head. Each token gets a softmax state from each segment of
// its context, and the states are folded in order: here, or by the merge kernel. The sums of a
// state depend on the token's position alone, so neither splitting nor batching changes a bit.

#include "kernels/common/split_token.h"
#include "kernels/cpu/instructions.h"
#include "runtime/plan/kernel_abi.h"

#include <cstddef>

using namespace mlir;

namespace ingot::kernels::cpu {
namespace {

using fused::SoftmaxState;

constexpr int64_t kSegmentStrips = kSegmentKeys / kStrip;

/// Folds the state of a later segment into `total`.
void foldState(Task &e, const SoftmaxState &state, Ptr total, Ptr later) {
  const Val maxima = vectorOf({(total + state.maximum).load(), (later + state.maximum).load()});
  const Val maximum = max(maxima[0], maxima[1]);
  const Val weights = exp(maxima - maximum);
  auto combine = [&](Operand at, int64_t lanes) {
    (total + at)
        .store(fma((later + at).load(lanes), weights[1], (total + at).load(lanes) * weights[0]));
  };
  e.loop(0, state.maximum, kChunk, [&](Val at) { combine(at, kChunk); });
  combine(state.sum, 0);
  (total + state.maximum).store(maximum);
}

void storeHead(Task &e, int64_t headSize, Ptr total, Ptr result) {
  const Val inverse = 1 / (total + SoftmaxState(headSize).sum).load();
  e.forTiles(headSize, kChunk, [&](Val at, int64_t lanes) {
    (result + at).store((total + at).load(lanes) * inverse);
  });
}

class AttentionGenerator {
public:
  AttentionGenerator(Task &e, fused::AttentionOp op)
      : e_(e), op_(op), headSize_(op.getCache().getType().getHeadSize()),
        kvHeads_(op.getCache().getType().getHeads()),
        group_(llm::widthOf(op.getQueries()) / headSize_ / kvHeads_),
        tileHeads_(ceilDiv(group_, ceilDiv(group_, (e.target.registers - 1) / 5))),
        kv_(e.kvLayout(op.getCache().getType())), window_(op.getCache().getType().getWindow()),
        isScaled_(op.getCache().getType().isScaled()), state_(headSize_),
        strips_(e.scratch(e.i64, 2 * kSegmentStrips)),
        scores_(e.scratch(e.f32, tileHeads_ * kSegmentKeys)),
        latest_(e.scratch(e.f32, tileHeads_ * state_.size)),
        totals_(e.scratch(e.f32, kItemTokens * group_ * state_.size)) {}

  Tiling emit() {
    using Item = abi::AttentionItem;
    auto item = [&](size_t offset) {
      return e_.field<Item>(op_.getItems(), e_.firstRow, offset).loadIndex();
    };
    const Val firstToken = item(offsetof(Item, firstToken));
    const Val tokens = item(offsetof(Item, tokenCount));
    const Val onlySegment = item(offsetof(Item, segment));
    const Val whole = equal(onlySegment, abi::kWholeContext);
    const Ptr pages = e_.memory(op_.getPageTables()) + item(offsetof(Item, pageTable));
    const Val firstPosition = (e_.memory(op_.getPositions()) + firstToken).loadIndex();
    const Val lastPosition = firstPosition + tokens - 1;
    const Val oldest = e_.firstVisible(firstPosition, window_);
    const Val firstSegment = max(oldest / kSegmentKeys, onlySegment);
    const Val lastSegment = select(whole, lastPosition / kSegmentKeys, onlySegment);
    const Val firstHead = e_.column * group_;

    e_.loop(firstSegment, lastSegment + 1, 1, [&](Val segment) {
      locateStrips(pages, segment, oldest, lastPosition);
      const Val firstKey = segment * kSegmentKeys;
      const Val endToken =
          window_ == 0 ? tokens
                       : min(firstKey + (kSegmentKeys - 1 + window_) - firstPosition, tokens);
      e_.loop(max(0, firstKey - firstPosition), endToken, 1, [&](Val token) {
        const Val position = firstPosition + token;
        const Val firstSeen = e_.firstVisible(position, window_);
        const Keys keys{window_ == 0 ? e_.index(0) : max(firstSeen - firstKey, 0),
                        min(position + 1 - firstKey, kSegmentKeys)};
        const Ptr queries = e_.row(op_.getQueries(), firstToken + token) + firstHead * headSize_;
        e_.forTiles(group_, tileHeads_, [&](Val head, int64_t heads) {
          attendSegment(queries + head * headSize_, heads, keys);
          keepStates(totals_ + (token * group_ + head) * state_.size, heads,
                     whole & (firstKey > firstSeen));
        });
      });
    });

    e_.when(whole, [&] {
      e_.loop(0, tokens, 1, [&](Val token) {
        e_.loop(0, group_, 1, [&](Val head) {
          storeHead(e_, headSize_, totals_ + (token * group_ + head) * state_.size,
                    e_.row(op_.getResult(), firstToken + token) + (firstHead + head) * headSize_);
        });
      });
    });
    e_.when(onlySegment > abi::kWholeContext, [&] {
      const Ptr partial = e_.row(op_.getPartials(), item(offsetof(Item, partial)));
      copyStates(totals_, partial + firstHead * state_.size, group_);
    });
    return {1, kvHeads_};
  }

private:
  /// The keys of a segment that one token sees. There is at least one.
  struct Keys {
    Val begin, end;

    Val roundedBegin(int64_t multiple) const { return begin / multiple * multiple; }
  };

  /// Looks up this segment's strips and, for prefetching, the next one's. Strips that no token sees
  /// repeat the nearest, so that a wide tile reads only pages that the sequence holds.
  void locateStrips(Ptr pages, Val segment, Val oldest, Val lastPosition) {
    e_.loop(0, 2 * kSegmentStrips, 1, [&](Val number) {
      const Val key = max(min(segment * kSegmentKeys + number * kStrip, lastPosition), oldest);
      const Val page = (pages + key / kv_.pageTokens).loadIndex();
      (strips_ + number)
          .store(page * kv_.page + e_.column * kv_.head +
                 key % kv_.pageTokens / kStrip * kv_.strip);
    });
  }

  Ptr strip(Val number) { return e_.memory(op_.getCache()) + (strips_ + number).load(); }

  Val scalesOf(llm::CacheField field, Val firstKey, int64_t keys) {
    const Ptr scales = (strip(firstKey / kStrip) + kv_.scales(field)).as(e_.f16);
    return loadWidened(e_, scales + firstKey % kStrip, keys);
  }

  /// Enough independent sums to hide the latency of a multiply-add.
  static int64_t tileVectors(int64_t heads) { return heads == 1 ? 8 : 4; }

  bool startsLine(int64_t element) const { return element * kv_.elementBytes % kCacheLine == 0; }

  /// Leaves in `latest_` the state of each of `heads` over these keys.
  void attendSegment(Ptr queries, int64_t heads, Keys keys) {
    const int64_t tileWidth = tileVectors(heads) * e_.target.lanes;
    e_.loop(keys.roundedBegin(tileWidth), keys.end, tileWidth,
            [&](Val firstKey) { score(queries, heads, firstKey); });
    e_.loop(0, heads, 1, [&](Val head) {
      exponentiate(scores_ + head * kSegmentKeys, keys, latest_ + head * state_.size);
    });
    e_.forTiles(kv_.paddedHead, tileWidth, [&](Val first, int64_t dimensions) {
      weighValues(heads, keys, first, dimensions);
    });
  }

  /// sums[head][vector] += factor(head) * load(vector). Each load serves the whole tile of heads.
  void accumulateOuter(Vals &sums, int64_t heads, function_ref<Ptr(int64_t)> factor,
                       function_ref<Ptr(int64_t)> source) {
    const int64_t vectors = std::ssize(sums) / heads;
    Vals factors;
    for (int64_t head = 0; head < heads; ++head)
      factors.push_back(factor(head).load().splat(e_.target.lanes));
    for (int64_t vector = 0; vector < vectors; ++vector) {
      const Val loaded = loadWidened(e_, source(vector), e_.target.lanes);
      for (int64_t head = 0; head < heads; ++head) {
        Val &sum = sums[head * vectors + vector];
        sum = fma(factors[head], loaded, sum);
      }
    }
  }

  void storeSums(const Vals &sums, int64_t heads, Ptr first, int64_t headStride) const {
    const int64_t vectors = std::ssize(sums) / heads;
    for (int64_t i = 0; i < std::ssize(sums); ++i)
      (first + (i / vectors * headStride + i % vectors * e_.target.lanes)).store(sums[i]);
  }

  void score(Ptr queries, int64_t heads, Val firstKey) {
    const int64_t lanes = e_.target.lanes;
    const int64_t vectors = tileVectors(heads);
    SmallVector<Ptr> strips;
    for (int64_t key = 0; key < vectors * lanes; key += kStrip)
      strips.push_back(strip((firstKey + key) / kStrip));

    const int64_t unroll = headSize_ % 2 == 0 ? 2 : 1;
    Vals sums(heads * vectors, e_.constant(e_.f32, 0, lanes));
    sums = e_.loop(0, headSize_, unroll, sums, [&](Val dimension, Vals &carried) {
      for (int64_t next = 0; next < unroll; ++next) {
        auto keys = [&](int64_t number) {
          return strips[number] + dimension * kStrip + next * kStrip;
        };
        // The values lie behind the keys, and are read next.
        if (startsLine(next * kStrip))
          for (int64_t number = 0; number < std::ssize(strips); ++number)
            (keys(number) + kv_.values).prefetch(Ptr::CacheLevel::Second);
        accumulateOuter(
            carried, heads,
            [&](int64_t head) { return queries + dimension + (head * headSize_ + next); },
            [&](int64_t vector) {
              return keys(vector * lanes / kStrip) + vector * lanes % kStrip;
            });
      }
    });
    for (auto [number, sum] : llvm::enumerate(sums)) {
      sum = sum * op_.getScale().convertToDouble();
      if (isScaled_)
        sum = sum * scalesOf(llm::CacheField::Keys, firstKey + number % vectors * lanes, lanes);
    }
    storeSums(sums, heads, scores_ + firstKey, kSegmentKeys);
  }

  /// Turns scores into weights of at most 1, and notes their maximum and sum in the state.
  void exponentiate(Ptr scores, Keys keys, Ptr state) {
    constexpr double kNever = -std::numeric_limits<double>::infinity();
    const Val firstStrip = keys.roundedBegin(kStrip);
    const Val lastStrip = (keys.end - 1) / kStrip * kStrip;
    const Ptr first = scores + firstStrip;
    const Ptr last = scores + lastStrip;
    if (const std::optional<APFloat> cap = op_.getCap())
      e_.loop(firstStrip, keys.end, kStrip, [&](Val key) {
        (scores + key).store(softCap((scores + key).load(kStrip), cap->convertToDouble()));
      });
    last.store(select(e_.firstLanes(keys.end - lastStrip, kStrip), last.load(kStrip), kNever));
    if (window_ != 0)
      first.store(
          select(e_.firstLanes(keys.begin - firstStrip, kStrip), kNever, first.load(kStrip)));

    const Vals maxima =
        e_.loop(firstStrip, keys.end, kStrip, {e_.constant(e_.f32, kNever, kStrip)},
                [&](Val key, Vals &most) { most[0] = max(most[0], (scores + key).load(kStrip)); });
    const Val maximum = reduceMax(maxima[0]);
    const Vals sums = e_.loop(
        firstStrip, keys.end, kStrip, {e_.constant(e_.f32, 0, kStrip)}, [&](Val key, Vals &sum) {
          const Val weights = exp((scores + key).load(kStrip) - maximum);
          (scores + key)
              .store(isScaled_ ? weights * scalesOf(llm::CacheField::Values, key, kStrip)
                               : weights);
          sum[0] = sum[0] + weights;
        });
    (state + state_.maximum).store(maximum);
    (state + state_.sum).store(reduceSum(sums[0]));
  }

  void weighValues(int64_t heads, Keys keys, Val firstDimension, int64_t dimensions) {
    const int64_t lanes = e_.target.lanes;
    Vals sums(heads * dimensions / lanes, e_.constant(e_.f32, 0, lanes));
    sums =
        e_.loop(keys.roundedBegin(kStrip), keys.end, kStrip, sums, [&](Val firstKey, Vals &outer) {
          const Ptr values = strip(firstKey / kStrip) + kv_.values + firstDimension;
          const Ptr laterKeys = strip(firstKey / kStrip + kSegmentStrips) + firstDimension;
          const Val skipped = window_ == 0 ? e_.index(0) : max(keys.begin - firstKey, 0);
          outer = e_.loop(
              skipped, min(keys.end - firstKey, kStrip), 1, outer, [&](Val key, Vals &carried) {
                for (int64_t dimension = 0; dimension < dimensions; ++dimension)
                  if (startsLine(dimension))
                    (laterKeys + key * kv_.paddedHead + dimension)
                        .prefetch(Ptr::CacheLevel::Second);
                accumulateOuter(
                    carried, heads,
                    [&](int64_t head) { return scores_ + firstKey + key + head * kSegmentKeys; },
                    [&](int64_t vector) { return values + key * kv_.paddedHead + vector * lanes; });
              });
        });
    storeSums(sums, heads, latest_ + firstDimension, state_.size);
  }

  void copyStates(Ptr source, Ptr destination, int64_t heads) {
    e_.loop(0, heads * state_.size, kChunk,
            [&](Val at) { (destination + at).store((source + at).load(kChunk)); });
  }

  void keepStates(Ptr totals, int64_t heads, Val followsAnother) {
    e_.when(followsAnother, [&] {
      e_.loop(0, heads * state_.size, state_.size,
              [&](Val at) { foldState(e_, state_, totals + at, latest_ + at); });
    });
    e_.when(equal(followsAnother, 0), [&] { copyStates(latest_, totals, heads); });
  }

  Task &e_;
  fused::AttentionOp op_;
  int64_t headSize_;
  int64_t kvHeads_;
  /// Query heads for each KV head, and how many of them share a tile of registers.
  int64_t group_;
  int64_t tileHeads_;
  KvLayout kv_;
  int64_t window_;
  bool isScaled_;
  SoftmaxState state_;
  Ptr strips_, scores_, latest_, totals_;
};

} // namespace

Tiling emitAttention(Task &e, fused::AttentionOp op) { return AttentionGenerator(e, op).emit(); }

Tiling emitMergeAttention(Task &e, fused::MergeAttentionOp op) {
  const SplitToken split(e, op, e.firstRow);
  const int64_t headSize = op.getHeadSizeAttr().getInt();
  const SoftmaxState state(headSize);
  auto partial = [&](Val number) {
    return e.row(op.getPartials(), number) + e.column * state.size;
  };

  const Ptr total = e.scratch(e.f32, state.size);
  total.store(partial(split.firstPartial).load(state.size));
  e.loop(split.firstPartial + 1, split.endPartial, 1,
         [&](Val number) { foldState(e, state, total, partial(number)); });
  storeHead(e, headSize, total, e.row(op.getResult(), split.token) + e.column * headSize);
  return {1, llm::widthOf(op.getResult()) / headSize};
}

} // namespace ingot::kernels::cpu
