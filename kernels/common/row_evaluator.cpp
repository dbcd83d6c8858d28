#include "kernels/common/row_evaluator.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace ingot::kernels {

SmallVector<OpOperand *> outputsOf(Region &region) {
  SmallVector<OpOperand *> outputs;
  for (auto write : region.getOps<llm::CacheWriteOp>())
    outputs.push_back(&write.getInputMutable());
  for (OpOperand &yielded : region.front().back().getOpOperands())
    if (llm::isActivation(yielded.get().getType()))
      outputs.push_back(&yielded);
  return outputs;
}

double frequencyOf(llm::RotationsOp op, int64_t column) {
  return column < llm::widthOf(op) ? op.getFrequencies()[column / 2] : 0;
}

PartPlace::PartPlace(Value part) {
  auto split = part ? part.getDefiningOp<llm::SplitOp>() : llm::SplitOp();
  if (!split)
    return;
  const int64_t start = split.getArrangement().locate(split.getPartWidths(),
                                                      cast<OpResult>(part).getResultNumber(), 0);
  firstPanel = start / kPanel;
  offset = start % kPanel;
  columnsInPanel = split.getArrangement().getBlock();
}

RowEvaluator::RowEvaluator(KernelEmitter &e, Region &region, Val row, int64_t chunk,
                           ProductReader product)
    : e_(e), region_(region), row_(row), chunk_(chunk), product_(std::move(product)) {}

void RowEvaluator::prepare() {
  auto entry = [&](Value list) { return e_.memory(list) + row_; };
  for (Operation &op : region_.front())
    llvm::TypeSwitch<Operation *>(&op)
        .Case<llm::RmsNormOp, llm::LayerNormOp>([&](auto norm) {
          statistics_.insert(
              {&op, measure(norm.getInput(), norm.getEpsilon(), isa<llm::LayerNormOp>(op))});
        })
        .Case([&](llm::EmbedOp embed) {
          sources_.insert({embed, lookUp(embed, entry(embed.getIndices()).loadIndex())});
        })
        .Case([&](llm::RotationsOp table) {
          sources_.insert({table, tabulate(table, entry(table.getPositions()).load().to(e_.f32))});
        });
}

Val RowEvaluator::at(Value value, Val column) {
  Known known;
  return evaluate(value, column, known);
}

Val RowEvaluator::evaluate(Value value, Val column, Known &known) {
  if (!known.contains(value))
    known.insert({value, compute(value, column, known)});
  return known.at(value);
}

Val RowEvaluator::compute(Value value, Val column, Known &known) {
  if (llm::isVector(value.getType()))
    return (e_.memory(value) + column).load(chunk_);
  if (value.getParentRegion() != &region_)
    return (e_.row(value, row_) + column).load(chunk_);
  if (sources_.contains(value))
    return sources_.at(value)(column);
  if (isa<BlockArgument>(value))
    return product_(value, column);
  auto of = [&](Value operand) { return evaluate(operand, column, known); };
  return llvm::TypeSwitch<Operation *, Val>(value.getDefiningOp())
      .Case([&](llm::SplitOp) { return product_(value, column); })
      .Case([&](llm::RopeOp op) { return rotate(op, of(op.getInput()), column); })
      .Case([&](llm::SelectRowsOp op) {
        const Val source = (e_.memory(op.getIndices()) + row_).loadIndex();
        return (e_.row(op.getInput(), source) + column).load(chunk_);
      })
      .Case([&](llm::RmsNormOp op) {
        const Val normal = of(op.getInput()) * statistics_.at(op).inverseDeviation;
        return normal * of(op.getGain());
      })
      .Case([&](llm::LayerNormOp op) {
        const auto [mean, inverseDeviation] = statistics_.at(op);
        const Val normal = (of(op.getInput()) - mean) * inverseDeviation;
        const Val scaled = normal * of(op.getGain());
        return op.getBias() ? scaled + of(op.getBias()) : scaled;
      })
      .Case([&](llm::MapOp op) {
        return e_.vectorize(op.getFormula().front(), llvm::map_to_vector(op.getInputs(), of),
                            chunk_);
      });
}

Val RowEvaluator::paddedAt(Value value, Val column) {
  return zeroPadding(at(value, column), llm::widthOf(value), column);
}

Val RowEvaluator::zeroPadding(Val chunk, int64_t width, Val column) {
  return width == rowStride(width) ? chunk
                                   : select(e_.firstLanes(width - column, chunk_), chunk, 0);
}

void RowEvaluator::store(OpOperand &output, Val column) {
  if (auto write = dyn_cast<llm::CacheWriteOp>(output.getOwner())) {
    writeCache(write, column);
    return;
  }
  const Value result = region_.getParentOp()->getResult(output.getOperandNumber());
  e_.storeRounded(e_.row(result, row_) + column, at(output.get(), column));
}

RowEvaluator::Statistics RowEvaluator::measure(Value input, const APFloat &epsilon, bool centered) {
  const int64_t width = llm::widthOf(input);
  auto average = [&](function_ref<Val(Val)> term) {
    auto chunk = [&](Val column) { return zeroPadding(term(at(input, column)), width, column); };
    return sumOverRow(width, chunk) / width;
  };
  const Val mean = centered ? average([](Val x) { return x; }) : e_.constant(e_.f32, 0);
  const Val variance = average([&](Val x) { return (x - mean) * (x - mean); });
  return {mean, 1 / sqrt(variance + epsilon.convertToDouble())};
}

/// (x, y) -> (x cos - y sin, y cos + x sin), for each two neighbouring lanes.
Val RowEvaluator::rotate(llm::RopeOp op, Val x, Val column) {
  const int64_t headSize = llm::widthOf(op.getRotations());
  Val rotations;
  if (headSize % chunk_ == 0) {
    rotations = at(op.getRotations(), column % headSize);
  } else { // A chunk may span heads, so each pair is fetched alone.
    Vals lanes;
    for (int64_t lane = 0; lane < chunk_; lane += 2) {
      const Val dimension = (column + lane) % headSize;
      const Ptr pair = e_.row(op.getRotations(), row_) + dimension;
      lanes.append({pair.load(), (pair + 1).load()});
    }
    rotations = vectorOf(lanes);
  }

  const Val cosines = rotations.shuffle(chunk_, [](int64_t i) { return i & ~1; });
  const Val sines = rotations.shuffle(chunk_, [](int64_t i) { return i | 1; });
  const Val signs = e_.table(e_.f32, chunk_, [](int64_t i) { return i % 2 ? 1.0 : -1.0; });
  return fma(x.shuffle(chunk_, [](int64_t i) { return i ^ 1; }), sines * signs, x * cosines);
}

void RowEvaluator::writeCache(llm::CacheWriteOp op, Val column) {
  const llm::KvType type = op.getType();
  const KvLayout kv = e_.kvLayout(type);
  Value cache = op.getCache();
  while (auto earlier = cache.getDefiningOp<llm::CacheWriteOp>())
    cache = earlier.getCache();

  const bool transposed = op.getField() == kv.transposed;
  const Val slot = (e_.memory(op.getSlots()) + row_).loadIndex();
  const Val inStrip = slot % kStrip * (transposed ? 1 : kv.paddedHead) +
                      (op.getField() == llm::CacheField::Keys ? 0 : kv.values);
  const Ptr token = e_.memory(cache) + slot / kv.pageTokens * kv.page +
                    slot % kv.pageTokens / kStrip * kv.strip + inStrip;
  const int64_t dimensionStride = transposed ? kStrip : 1;
  auto place = [&](Val at) {
    return token + at / type.getHeadSize() * kv.head + at % type.getHeadSize() * dimensionStride;
  };

  const Val chunk = e_.roundTo(type.getStorage(), at(op.getInput(), column));
  const bool withinOneHead = type.getHeadSize() % chunk_ == 0;
  if (withinOneHead && !transposed) {
    place(column).store(chunk);
    return;
  }
  for (int64_t lane = 0; lane < chunk_; ++lane) {
    if (withinOneHead)
      (place(column) + lane * dimensionStride).store(chunk[lane]);
    else
      e_.when(column + lane < llm::widthOf(op.getInput()),
              [&] { place(column + lane).store(chunk[lane]); });
  }
}

} // namespace ingot::kernels
