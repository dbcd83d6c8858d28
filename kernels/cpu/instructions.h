#pragma once

#include "kernels/cpu/kernel.h"

/// The only code that knows one instruction set from another.
namespace ingot::kernels::cpu {

/// Loads a vector of f32 or f16, as f32.
Val loadWidened(Task &e, Ptr source, int64_t lanes);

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

  Val multiplyAddWords(Val a, Val b) const;
  Val sumQuads(Val sums, Val codes, Val activations) const;

  Task &e_;
  Form form_ = Form::Quads;
};

} // namespace ingot::kernels::cpu
