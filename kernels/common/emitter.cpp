#include "kernels/common/emitter.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace ingot::kernels {
namespace {

SmallVector<Value> unwrap(const Vals &vals) {
  return llvm::map_to_vector(vals, [](Val val) { return val.value(); });
}

Vals wrap(ImplicitLocOpBuilder &builder, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return Val(builder, value); });
}

Type integer(ModuleOp module, unsigned bits) { return IntegerType::get(module.getContext(), bits); }

} // namespace

void registerKernelDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect,
                  vector::VectorDialect>();
}

Emitter::Emitter(ModuleOp module, StringRef name,
                 function_ref<SmallVector<Type>(const Emitter &)> parameters)
    : i8(integer(module, 8)), i16(integer(module, 16)), i32(integer(module, 32)),
      i64(integer(module, 64)), f16(Float16Type::get(module.getContext())),
      f32(Float32Type::get(module.getContext())), f64(Float64Type::get(module.getContext())),
      pointer(LLVM::LLVMPointerType::get(module.getContext())),
      builder_(ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody())) {
  const Type nothing = LLVM::LLVMVoidType::get(module.getContext());
  auto function = LLVM::LLVMFuncOp::create(builder_, name,
                                           LLVM::LLVMFunctionType::get(nothing, parameters(*this)));
  entry_ = function.addEntryBlock(builder_);
  builder_.setInsertionPointToStart(entry_);
  builder_.setInsertionPoint(LLVM::ReturnOp::create(builder_, ValueRange{}));
}

Val Emitter::table(Type element, int64_t lanes, function_ref<double(int64_t)> number) {
  SmallVector<Attribute> numbers;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    if (isa<FloatType>(element))
      numbers.push_back(builder_.getFloatAttr(element, number(lane)));
    else
      numbers.push_back(builder_.getIntegerAttr(element, static_cast<int64_t>(number(lane))));
  }
  const auto content = DenseElementsAttr::get(VectorType::get({lanes}, element), numbers);
  return {builder_, arith::ConstantOp::create(builder_, content)};
}

Val Emitter::laneNumbers(int64_t lanes) {
  return table(i32, lanes, [](int64_t lane) { return static_cast<double>(lane); });
}

Val Emitter::firstLanes(Val count, int64_t lanes) { return laneNumbers(lanes) < count.to(i32); }

Val Emitter::nearestInteger(Val x, Operand factor) {
  // Added to a small float, this leaves the nearest integer in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  return fma(x, factor, kRounder).bitcast(i32) - std::bit_cast<int32_t>(kRounder);
}

void Emitter::loop(Operand begin, Operand end, int64_t step, function_ref<void(Val)> body) {
  loop(begin, end, step, {}, [&](Val i, Vals &) { body(i); });
}

Vals Emitter::loop(Operand begin, Operand end, int64_t step, const Vals &initial,
                   function_ref<void(Val, Vals &)> body) {
  const SmallVector<Value> bounds = unwrap({index(begin), index(end), index(step)});
  // The callback's builder is `builder_`, moved inside the loop.
  auto op = scf::ForOp::create(builder_, bounds[0], bounds[1], bounds[2], unwrap(initial),
                               [&](OpBuilder &, Location, Value i, ValueRange arguments) {
                                 Vals carried = wrap(builder_, arguments);
                                 body({builder_, i}, carried);
                                 scf::YieldOp::create(builder_, unwrap(carried));
                               });
  return wrap(builder_, op.getResults());
}

void Emitter::forTiles(int64_t total, int64_t size, function_ref<void(Val, int64_t)> body) {
  const int64_t whole = total / size * size;
  if (whole == size)
    body(index(0), size);
  else if (whole > 0)
    loop(0, whole, size, [&](Val first) { body(first, size); });
  if (whole < total)
    body(index(whole), total - whole);
}

void Emitter::when(Val condition, function_ref<void()> body) {
  auto op = scf::IfOp::create(builder_, condition.value(), /*withElseRegion=*/false);
  const OpBuilder::InsertionGuard guard(builder_);
  builder_.setInsertionPoint(op.thenYield());
  body();
}

Vals Emitter::when(Val condition, const Vals &values, function_ref<void(Vals &)> body) {
  auto op = scf::IfOp::create(
      builder_, condition.value(),
      [&](OpBuilder &, Location) {
        Vals replaced = values;
        body(replaced);
        scf::YieldOp::create(builder_, unwrap(replaced));
      },
      [&](OpBuilder &, Location) { scf::YieldOp::create(builder_, unwrap(values)); });
  return wrap(builder_, op.getResults());
}

Val Emitter::intrinsic(StringRef name, Type element, int64_t lanes, const Vals &arguments) {
  const Type type = lanes == 0 ? element : VectorType::get({lanes}, element);
  auto call = LLVM::CallIntrinsicOp::create(builder_, type, builder_.getStringAttr(name),
                                            unwrap(arguments));
  return {builder_, call.getResult(0)};
}

Val Emitter::vectorize(Block &formula, const Vals &arguments, int64_t lanes) {
  IRMapping vectors;
  vectors.map(formula.getArguments(), unwrap(arguments));
  for (Operation &op : formula.without_terminator()) {
    Operation *copy = builder_.clone(op, vectors);
    if (op.hasTrait<OpTrait::ConstantLike>()) {
      vectors.map(op.getResult(0), Val(builder_, copy->getResult(0)).splat(lanes).value());
      continue;
    }
    for (Value result : copy->getResults())
      result.setType(VectorType::get({lanes}, result.getType()));
  }
  return {builder_, vectors.lookup(formula.back().getOperand(0))};
}

} // namespace ingot::kernels
