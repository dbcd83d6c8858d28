#include "compiler/frontend/frontend.h"

#include "compiler/frontend/activations.h"
#include "passes/passes.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

#include <map>

using namespace mlir;

namespace ingot {
namespace {

using kernels::Val;
using kernels::Vals;
using llm::InputKind;

class StepBuilder {
public:
  StepBuilder(ModuleOp module, Type cacheStorage)
      : builder_(ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody())),
        step_(func::FuncOp::create(builder_, passes::kStepFunction,
                                   builder_.getFunctionType({}, {}))),
        declarations_(module.getLoc(), step_), symbols_(module), cacheStorage_(cacheStorage) {
    builder_.setInsertionPointToStart(step_.addEntryBlock());
  }

  void build(const spec::Model &model) {
    Value x = embed(InputKind::TokenIds, model.tokenEmbedding);
    if (model.positionEmbedding)
      x = add("positions", x, embed(InputKind::Positions, *model.positionEmbedding));
    for (const spec::Layer &layer : model.layers)
      for (const spec::Residual &residual : layer.residuals)
        x = apply(residual, x);

    x = llm::SelectRowsOp::create(builder_, rows(llm::widthOf(x), llm::Domain::LogitRows), x,
                                  input(InputKind::LogitRows));
    const Value logits = apply(model.head, apply(model.finalNorm, x));
    func::ReturnOp::create(builder_, logits);
    step_.setType(builder_.getFunctionType({}, logits.getType()));
    step_.setResultAttr(0, passes::kOutputName, builder_.getStringAttr("logits"));
  }

private:
  Type rows(int64_t width, llm::Domain domain = llm::Domain::Tokens) {
    return llm::activationType(builder_.getContext(), width, domain);
  }

  Value input(InputKind kind, uint32_t group = 0) {
    Value &value = inputs_[{kind, group}];
    if (!value)
      value = llm::InputOp::create(builder_, kind, group);
    return value;
  }

  Type storedType(ScalarType type) {
    if (type == ScalarType::F32)
      return builder_.getF32Type();
    return type == ScalarType::F16 ? builder_.getF16Type() : builder_.getBF16Type();
  }

  /// Equal slices are one symbol, so a tied head is stored once.
  Value weight(const spec::Slice &slice) {
    const auto recipe = builder_.getAttr<llm::SliceAttr>(
        slice.tensor, storedType(slice.type), slice.count, slice.first, slice.transposed, 0);
    llm::WeightOp &symbol = weights_[recipe];
    if (!symbol) {
      SmallVector<int64_t> shape = {slice.count};
      if (slice.inputs != 0)
        shape.push_back(slice.inputs);
      const std::string name =
          slice.tensor + (slice.first ? "_" + std::to_string(slice.first) : "");
      symbol = llm::WeightOp::create(declarations_, name,
                                     RankedTensorType::get(shape, builder_.getF32Type()),
                                     builder_.getArrayAttr(recipe), nullptr);
      symbols_.insert(symbol);
    }
    return llm::RefOp::create(builder_, symbol.getType(), symbol.getSymName());
  }

  Value map(StringRef label, ValueRange inputs, function_ref<Val(const Vals &)> formula) {
    auto op = llm::MapOp::create(builder_, inputs[0].getType(), label, inputs);
    const OpBuilder::InsertionGuard guard(builder_);
    Block *block = builder_.createBlock(&op.getFormula());
    Vals elements;
    for (const Value input : inputs)
      elements.emplace_back(builder_, block->addArgument(builder_.getF32Type(), input.getLoc()));
    llm::YieldOp::create(builder_, formula(elements).value());
    return op;
  }

  Value add(StringRef label, Value a, Value b) {
    return map(label, {a, b}, [](const Vals &x) { return x[0] + x[1]; });
  }

  Value embed(InputKind indices, const spec::Slice &table) {
    const Value list = input(indices);
    return llm::EmbedOp::create(builder_, rows(table.inputs), list, weight(table));
  }

  /// Computed once a step, before the first layer, for all the layers that share the frequencies.
  Value rotations(const spec::Rope &rope) {
    Value &table = rotations_[rope.variants[0].frequencies];
    if (!table) {
      const Value positions = input(InputKind::Positions);
      const OpBuilder::InsertionGuard guard(builder_);
      builder_.setInsertionPointAfterValue(positions);
      table = llm::RotationsOp::create(builder_, rows(2 * std::ssize(rope.variants[0].frequencies)),
                                       positions, ArrayRef(rope.variants[0].frequencies));
    }
    return table;
  }

  Value apply(const spec::Linear &linear, Value x) {
    const Value y = llm::LinearOp::create(builder_, rows(linear.weight.count, llm::domainOf(x)), x,
                                          weight(linear.weight));
    return linear.bias ? add("bias", y, weight(*linear.bias)) : y;
  }

  Value apply(const spec::Norm &norm, Value x) {
    const Value gain = weight(norm.gain);
    const Value bias = norm.bias ? weight(*norm.bias) : Value();
    const FloatAttr epsilon = builder_.getF32FloatAttr(static_cast<float>(norm.epsilon));
    if (norm.kind == spec::Norm::Kind::Layer)
      return llm::LayerNormOp::create(builder_, x.getType(), x, gain, bias, epsilon);
    const Value y = llm::RmsNormOp::create(builder_, x.getType(), x, gain, epsilon);
    return bias ? add("bias", y, bias) : y;
  }

  Value apply(const spec::Attention &attention, Value x) {
    const Value table = attention.rope ? rotations(*attention.rope) : Value();
    auto rotate = [&](Value heads) -> Value {
      return table ? llm::RopeOp::create(builder_, heads.getType(), llm::Pairing::Halves, heads,
                                         table)
                   : heads;
    };
    const Value queries = rotate(apply(attention.query, x));
    const Value keys = rotate(apply(attention.key, x));
    const Value values = apply(attention.value, x);

    const auto type =
        builder_.getType<llm::KvType>(attention.kvHeads, attention.headSize, cacheStorage_);
    cacheGroups_.insert(type);
    const auto group = static_cast<uint32_t>(llvm::find(cacheGroups_, type) - cacheGroups_.begin());
    auto symbol =
        llm::CacheOp::create(declarations_, "kv" + std::to_string(caches_++), type, group);
    symbols_.insert(symbol);

    const Value slots = input(InputKind::CacheSlots, group);
    Value cache = llm::RefOp::create(builder_, type, symbol.getSymName());
    cache = llm::CacheWriteOp::create(builder_, type, llm::CacheField::Keys, keys, cache, slots);
    cache =
        llm::CacheWriteOp::create(builder_, type, llm::CacheField::Values, values, cache, slots);
    const Value pages = input(InputKind::PageTables, group);
    const Value mixed = llm::AttentionOp::create(
        builder_, queries.getType(), queries, cache, pages, input(InputKind::Positions),
        builder_.getF32FloatAttr(static_cast<float>(attention.scale)));
    return apply(attention.output, mixed);
  }

  Value apply(const spec::FeedForward &block, Value x) {
    const Formula activation = formulaOf(block.activation);
    Value hidden = map(activation.label, apply(block.gate.value_or(block.up), x),
                       [&](const Vals &gate) { return activation.apply(gate[0]); });
    if (block.gate)
      hidden = map("gate", {hidden, apply(block.up, x)}, [](const Vals &y) { return y[0] * y[1]; });
    return apply(block.down, hidden);
  }

  Value apply(const spec::Residual &residual, Value x) {
    const Value normal = apply(*residual.norm, x);
    for (const auto &branch : residual.branches)
      x = add("residual", x,
              std::visit([&](const auto &block) { return apply(block, normal); }, branch));
    return x;
  }

  ImplicitLocOpBuilder builder_;
  func::FuncOp step_;
  ImplicitLocOpBuilder declarations_;
  SymbolTable symbols_;
  Type cacheStorage_;
  std::map<std::pair<InputKind, uint32_t>, Value> inputs_;
  std::map<std::vector<float>, Value> rotations_;
  DenseMap<Attribute, llm::WeightOp> weights_;
  llvm::SetVector<Type> cacheGroups_;
  int caches_ = 0;
};

} // namespace

OwningOpRef<ModuleOp> buildModule(const spec::Model &model, llm::LimitsAttr limits,
                                  Type cacheStorage) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(limits.getContext()));
  module.get()->setAttr(llm::LimitsAttr::kName, limits);
  StepBuilder(*module, cacheStorage).build(model);
  return module;
}

} // namespace ingot
