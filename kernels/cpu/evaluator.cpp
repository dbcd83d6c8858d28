#include "kernels/cpu/evaluator.h"

#include "kernels/common/trigonometry.h"
#include "kernels/cpu/instructions.h"
#include "kernels/cpu/weight_decoder.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace ingot::kernels::cpu {

SmallVector<OpOperand *> outputsOf(Region &region) {
  SmallVector<OpOperand *> outputs;
  for (auto write : region.getOps<llm::CacheWriteOp>())
    outputs.push_back(&write.getInputMutable());
  for (OpOperand &yielded : region.front().back().getOpOperands())
    if (llm::isActivation(yielded.get().getType()))
      outputs.push_back(&yielded);
  return outputs;
}

RowEvaluator::RowEvaluator(Task &e, Region &region, Val row, ProductReader product)
    : e_(e), region_(region), row_(row), product_(std::move(product)) {
  for (Operation &op : region.front())
    llvm::TypeSwitch<Operation *>(&op)
        .Case<llm::RmsNormOp, llm::LayerNormOp>([&](auto norm) {
          statistics_.insert(
              {&op, measure(norm.getInput(), norm.getEpsilon(), isa<llm::LayerNormOp>(op))});
        })
        .Case([&](llm::EmbedOp embed) { wholeRows_.insert({embed, lookUp(embed)}); })
        .Case([&](llm::RotationsOp table) { wholeRows_.insert({table, tabulate(table)}); });
}

Val RowEvaluator::at(Value value, Val column) {
  if (llm::isVector(value.getType()))
    return (e_.memory(value) + column).load(kChunk);
  if (value.getParentRegion() != &region_)
    return (e_.row(value, row_) + column).load(kChunk);
  if (wholeRows_.contains(value))
    return (wholeRows_.at(value) + column).load(kChunk);
  if (isa<BlockArgument>(value))
    return product_(value, column);
  return llvm::TypeSwitch<Operation *, Val>(value.getDefiningOp())
      .Case([&](llm::SplitOp) { return product_(value, column); })
      .Case([&](llm::RopeOp op) { return rotate(op, column); })
      .Case([&](llm::SelectRowsOp op) {
        const Val source = (e_.memory(op.getIndices()) + row_).loadIndex();
        return (e_.row(op.getInput(), source) + column).load(kChunk);
      })
      .Case([&](llm::RmsNormOp op) {
        const Val normal = at(op.getInput(), column) * statistics_.at(op).inverseDeviation;
        return normal * at(op.getGain(), column);
      })
      .Case([&](llm::LayerNormOp op) {
        const auto [mean, inverseDeviation] = statistics_.at(op);
        const Val normal = (at(op.getInput(), column) - mean) * inverseDeviation;
        const Val scaled = normal * at(op.getGain(), column);
        return op.getBias() ? scaled + at(op.getBias(), column) : scaled;
      })
      .Case([&](llm::MapOp op) {
        Vals inputs;
        for (Value input : op.getInputs())
          inputs.push_back(at(input, column));
        return e_.vectorize(op.getFormula().front(), inputs, kChunk);
      });
}

Val RowEvaluator::paddedAt(Value value, Val column) {
  return zeroPadding(at(value, column), llm::widthOf(value), column);
}

Val RowEvaluator::zeroPadding(Val chunk, int64_t width, Val column) {
  return width == rowStride(width) ? chunk
                                   : select(e_.firstLanes(width - column, kChunk), chunk, 0);
}

void RowEvaluator::store(OpOperand &output, Val column) {
  if (auto write = dyn_cast<llm::CacheWriteOp>(output.getOwner())) {
    writeCache(write, column);
    return;
  }
  const Value result = region_.getParentOp()->getResult(output.getOperandNumber());
  (e_.row(result, row_) + column).store(at(output.get(), column));
}

Val RowEvaluator::sumOverRow(Value value, function_ref<Val(Val)> term) {
  const int64_t width = llm::widthOf(value);
  const Val zero = e_.constant(e_.f32, 0, kChunk);
  const Vals sums = e_.loop(0, width, kPanel, {zero, zero}, [&](Val first, Vals &sum) {
    for (int half = 0; half < 2; ++half) {
      const Val column = first + half * kChunk;
      sum[half] = sum[half] + zeroPadding(term(at(value, column)), width, column);
    }
  });
  return reduceSum(sums[0] + sums[1]);
}

RowEvaluator::Statistics RowEvaluator::measure(Value input, const APFloat &epsilon, bool centered) {
  const int64_t width = llm::widthOf(input);
  const Val mean =
      centered ? sumOverRow(input, [](Val x) { return x; }) / width : e_.constant(e_.f32, 0);
  const Val variance = sumOverRow(input, [&](Val x) { return (x - mean) * (x - mean); }) / width;
  return {mean, 1 / sqrt(variance + epsilon.convertToDouble())};
}

/// A row of the table is one column of a panel. The layout is a matmul's, so a tied head is free.
Ptr RowEvaluator::lookUp(llm::EmbedOp op) {
  const int64_t inputs = rowStride(llm::widthOf(op));
  const Ptr result = e_.scratch(e_.f32, inputs);
  const Val id = (e_.memory(op.getIndices()) + row_).loadIndex();
  const WeightDecoder table(e_, op.getTable(), id / kPanel);
  e_.loop(0, inputs / table.stepInputs(), 1, [&](Val step) {
    for (int64_t input = 0; input < table.stepInputs(); ++input) {
      auto half = [&](bool upper) { return table.floats(step, input, {id % kChunk, 0, upper, 1}); };
      const Val lower = half(false);
      const Val upper = half(true);
      (result + step * table.stepInputs() + input)
          .store(select(id % kPanel < kChunk, lower, upper));
    }
  });
  return result;
}

Ptr RowEvaluator::tabulate(llm::RotationsOp op) {
  const ArrayRef<float> given = op.getFrequencies();
  const int64_t width = rowStride(llm::widthOf(op));
  const Ptr result = e_.scratch(e_.f32, width);
  result.store(e_.table(e_.f32, width,
                        [&](int64_t i) { return i / 2 < std::ssize(given) ? given[i / 2] : 0.0; }));
  const Val position = (e_.memory(op.getPositions()) + row_).load().to(e_.f32);
  e_.loop(0, width, kChunk, [&](Val column) {
    (result + column).store(cosineAndSine(e_, (result + column).load(kChunk) * position));
  });
  return result;
}

/// (x, y) -> (x cos - y sin, y cos + x sin), for each two neighbouring lanes.
Val RowEvaluator::rotate(llm::RopeOp op, Val column) {
  const int64_t headSize = llm::widthOf(op.getRotations());
  Val rotations;
  if (headSize % kChunk == 0) {
    rotations = at(op.getRotations(), column % headSize);
  } else { // A chunk may span heads, so each pair is fetched alone.
    Vals lanes;
    for (int64_t lane = 0; lane < kChunk; lane += 2) {
      const Val dimension = (column + lane) % headSize;
      const Ptr pair = e_.row(op.getRotations(), row_) + dimension;
      lanes.append({pair.load(), (pair + 1).load()});
    }
    rotations = vectorOf(lanes);
  }
  const Val x = at(op.getInput(), column);
  const Val cosines = rotations.shuffle(kChunk, [](int64_t i) { return i & ~1; });
  const Val sines = rotations.shuffle(kChunk, [](int64_t i) { return i | 1; });
  const Val signs = e_.table(e_.f32, kChunk, [](int64_t i) { return i % 2 ? 1.0 : -1.0; });
  return fma(x.shuffle(kChunk, [](int64_t i) { return i ^ 1; }), sines * signs, x * cosines);
}

void RowEvaluator::writeCache(llm::CacheWriteOp op, Val column) {
  const llm::KvType type = op.getType();
  const KvLayout kv(type, e_.options.pageTokens);
  Value cache = op.getCache();
  while (auto earlier = cache.getDefiningOp<llm::CacheWriteOp>())
    cache = earlier.getCache();

  const bool keys = op.getField() == llm::CacheField::Keys;
  const Val slot = (e_.memory(op.getSlots()) + row_).loadIndex();
  const Val inStrip = keys ? slot % kStrip : slot % kStrip * kv.paddedHead + kv.values;
  const Ptr token = e_.memory(cache) + slot / kv.pageTokens * kv.page +
                    slot % kv.pageTokens / kStrip * kv.strip + inStrip;
  const int64_t dimensionStride = keys ? kStrip : 1;
  auto place = [&](Val at) {
    return token + at / type.getHeadSize() * kv.head + at % type.getHeadSize() * dimensionStride;
  };

  const Val chunk = narrow(e_, at(op.getInput(), column), type.getStorage());
  const bool withinOneHead = type.getHeadSize() % kChunk == 0;
  if (withinOneHead && !keys) {
    place(column).store(chunk);
    return;
  }
  for (int64_t lane = 0; lane < kChunk; ++lane) {
    if (withinOneHead)
      (place(column) + lane * dimensionStride).store(chunk[lane]);
    else
      e_.when(column + lane < llm::widthOf(op.getInput()),
              [&] { place(column + lane).store(chunk[lane]); });
  }
}

} // namespace ingot::kernels::cpu
