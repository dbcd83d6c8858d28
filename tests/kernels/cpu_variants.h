#pragma once

#include "compiler/driver/options.h"
#include "runtime/device/cpu/cpu_executor.h"
#include "tests/kernels/scoring.h"

#include <gtest/gtest.h>

#include <ostream>

namespace ingot::test {

/// How to compile a model. The targets `portable-4` and `portable-16` are this CPU's instructions
/// with the tiles and dot product of AArch64 and of AVX-512 with VNNI.
struct Variant {
  std::string target = "host";
  /// f32, f16, bf16, int8 or int4.
  std::string weights = "f32";
  bool exact = false;

  std::string name() const;
  kernels::cpu::Target cpu() const;
  CompileOptions options() const;
  friend std::ostream &operator<<(std::ostream &out, const Variant &variant) {
    return out << variant.name();
  }
};

/// Every encoding on every kind of target.
std::vector<Variant> everyVariant();

/// Skips the variants whose instructions this CPU lacks.
class VariantTest : public testing::TestWithParam<Variant> {
protected:
  void SetUp() override;
};

} // namespace ingot::test
