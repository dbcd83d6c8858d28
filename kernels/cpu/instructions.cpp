#include "kernels/cpu/instructions.h"

using namespace mlir;

namespace ingot::kernels::cpu {
namespace {

/// The difference between the exponent biases of f32 and f16, in f32's exponent field.
constexpr int64_t kRebias = int64_t{112} << 23;

Val addPairs(Val x) {
  return x.shuffle(x.lanes() / 2, [](int64_t i) { return 2 * i; }) +
         x.shuffle(x.lanes() / 2, [](int64_t i) { return 2 * i + 1; });
}

StringRef byWidth(const Target &target, StringRef sse, StringRef avx2, StringRef avx512) {
  if (target.lanes == 4)
    return sse;
  return target.lanes == 8 ? avx2 : avx512;
}

} // namespace

Val loadWidened(Task &e, Ptr source, int64_t lanes) {
  if (source.element() == e.f16)
    return widenF16(e, source.as(e.i16).load(lanes));
  if (source.element().isBF16())
    return (source.as(e.i16).load(lanes).zeroExtend(e.i32) << 16).bitcast(e.f32);
  return source.load(lanes).to(e.f32);
}

Val widenF16(Task &e, Val bits) {
  if (e.target.convertsF16)
    return bits.bitcast(e.f16).to(e.f32);
  // This makes no subnormal f32, as the runtime flushes those.
  const Val wide = bits.zeroExtend(e.i32);
  const Val magnitude = wide & 0x7fff;
  const Val subnormal = (magnitude.to(e.f32) * 0x1p-24).bitcast(e.i32);
  const Val result = select(magnitude < 0x400, subnormal, (magnitude << 13) + kRebias);
  return (result | ((wide & 0x8000) << 16)).bitcast(e.f32);
}

Val lookUpBytes(Task &e, Val tables, Val indices) {
  const int64_t bytes = indices.lanes();
  if (bytes > 16 && e.target.dot == DotProduct::Portable) {
    auto half = [&](int64_t first) {
      return lookUpBytes(e, tables.slice(first, bytes / 2), indices.slice(first, bytes / 2));
    };
    const Val low = half(0);
    return concat(low, half(bytes / 2));
  }
  StringRef name =
      e.target.architecture == "aarch64" ? "llvm.aarch64.neon.tbl1" : "llvm.x86.ssse3.pshuf.b.128";
  if (bytes > 16)
    name = bytes == 32 ? "llvm.x86.avx2.pshuf.b" : "llvm.x86.avx512.pshuf.b.512";
  return e.intrinsic(name, e.i8, bytes, {tables, indices});
}

Val multiplyAddWords(Task &e, Val a, Val b) {
  if (e.target.dot == DotProduct::Portable)
    return addPairs(a.to(e.i32) * b.to(e.i32));
  const StringRef name = byWidth(e.target, "llvm.x86.sse2.pmadd.wd", "llvm.x86.avx2.pmadd.wd",
                                 "llvm.x86.avx512.pmaddw.d.512");
  return e.intrinsic(name, e.i32, a.lanes() / 2, {a, b});
}

Val roundToF16BitsInIntegers(Task &e, Val values) {
  const Val magnitude = abs(values).bitcast(e.i32);
  // Adding 0.5 rounds to the spacing of f16's subnormals.
  const Val subnormal = (abs(values) + 0.5).bitcast(e.i32) - 0x3f000000;
  const Val normal = (magnitude + (0xfff - kRebias) + ((magnitude >> 13) & 1)) >> 13;
  const Val sign = (values.bitcast(e.i32) >> 16) & 0x8000;
  return (select(abs(values) < 0x1p-14, subnormal, normal) | sign).to(e.i16);
}

IntegerDot::IntegerDot(Task &e, int64_t codeBits) : e_(e) {
  if (e.target.dot == DotProduct::Pairs)
    form_ = codeBits <= 4 ? Form::BytePairs : Form::WordPairs;
}

Val IntegerDot::startingWord(Val groupActivations, int64_t zero) const {
  if (form_ != Form::BytePairs)
    return reduceSum(groupActivations) * -zero;
  // Each 16-bit half sums its own two inputs of every quad: at most 16 * 8 * 127, which fits.
  const Val quad = foldSum(groupActivations, kQuad) * -zero;
  return ((quad[0] + quad[1]) & 0xffff) | ((quad[2] + quad[3]) << 16);
}

Val IntegerDot::accumulate(Val sums, Val codes, Val activations) const {
  if (form_ == Form::Quads)
    return sumQuads(sums, codes.bitcast(e_.i8), activations.bitcast(e_.i8));
  if (form_ == Form::WordPairs)
    return sums + multiplyAddWords(e_, codes.bitcast(e_.i16), activations.bitcast(e_.i16));
  const StringRef name = byWidth(e_.target, "llvm.x86.ssse3.pmadd.ub.sw.128",
                                 "llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx512.pmaddubs.w.512");
  const Val pairs = e_.intrinsic(name, e_.i16, 2 * sums.lanes(),
                                 {codes.bitcast(e_.i8), activations.bitcast(e_.i8)});
  return (sums.bitcast(e_.i16) + pairs).bitcast(e_.i32);
}

Val IntegerDot::finish(Val sums) const {
  if (form_ != Form::BytePairs)
    return sums;
  return multiplyAddWords(e_, sums.bitcast(e_.i16), e_.constant(e_.i16, 1, 2 * sums.lanes()));
}

Val IntegerDot::sumQuads(Val sums, Val codes, Val activations) const {
  if (e_.target.dot == DotProduct::Vnni)
    return e_.intrinsic("llvm.x86.avx512.vpdpbusd." + std::to_string(32 * sums.lanes()), e_.i32,
                        sums.lanes(), {sums, codes, activations});
  // 255 * 127 fits in 16 bits.
  const Val products = (codes.zeroExtend(e_.i16) * activations.to(e_.i16)).to(e_.i32);
  return sums + addPairs(addPairs(products));
}

} // namespace ingot::kernels::cpu
