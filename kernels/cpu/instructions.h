#pragma once

#include "kernels/cpu/kernel.h"

/// The only code that knows one instruction set from another.
namespace ingot::kernels::cpu {

/// Loads a vector of f32, f16, bf16 or i8, as f32.
Val loadWidened(Task &e, Ptr source, int64_t lanes);
/// The bits of finite f16 lanes, as f32.
Val widenF16(Task &e, Val bits);

/// Each 16 bytes of `indices`, which are below 16, choose among the same 16 bytes of `tables`.
Val lookUpBytes(Task &e, Val tables, Val indices);

/// Multiplies lanes of i16, and adds neighbouring products into lanes of i32.
Val multiplyAddWords(Task &e, Val a, Val b);

/// For a target with no instruction for it, and values within f16's range. Ties go to even.
Val roundToF16BitsInIntegers(Task &e, Val values);

/// Sums, in each 32-bit lane, unsigned codes times the signed activations of one broadcast word.
class IntegerDot {
public:
  IntegerDot(Task &e, int64_t codeBits);

  /// 8, or 16 where sums of two 8-bit codes times 8-bit activations would saturate. Widening the
  /// codes costs the same as any way round that, and leaves activations nearly unrounded.
  int64_t activationBits() const { return form_ == Form::WordPairs ? 16 : 8; }

  /// A word that, in every lane, starts the sums at -zero * sum(activations).
  Val startingWord(Val groupActivations, int64_t zero) const;
  /// All three are vectors of i32. `sums` is only meaningful to `finish`.
  Val accumulate(Val sums, Val codes, Val activations) const;
  /// Gives the sums as i32. They may span one group at most.
  Val finish(Val sums) const;

private:
  enum class Form { BytePairs, WordPairs, Quads };

  Val sumQuads(Val sums, Val codes, Val activations) const;

  Task &e_;
  Form form_ = Form::Quads;
};

} // namespace ingot::kernels::cpu
