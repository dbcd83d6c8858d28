#include "tools/sim/machine/matrix_unit.h"

#include "tools/sim/machine/fault.h"
#include "tools/sim/machine/lane.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace ingot::sim {
namespace {

struct Cell {
  int row;
  int column;
};

// A layout gives the cell of A (16 by 16), B (16 by kColumns) and C or D that an element of a
// lane's fragment holds.

/// PTX ISA, "Matrix Fragments for mma.m16n8k16 with floating point type".
struct Mma {
  static constexpr int kColumns = 8, kLanes = 32, kOperandLanes = 32, kA = 8, kB = 4, kC = 4;

  static constexpr Cell a(int lane, int i) {
    return {lane / 4 + (i / 2 % 2) * 8, lane % 4 * 2 + i % 2 + (i / 4) * 8};
  }
  static constexpr Cell b(int lane, int i) {
    return {lane % 4 * 2 + i % 2 + (i / 2) * 8, lane / 4};
  }
  static constexpr Cell c(int lane, int i) {
    return {lane / 4 + (i / 2) * 8, lane % 4 * 2 + i % 2};
  }
};

/// CDNA 2 and 3: V_MFMA_F32_16X16X16, with one block.
struct Mfma {
  static constexpr int kColumns = 16, kLanes = 64, kOperandLanes = 64, kA = 4, kB = 4, kC = 4;

  static constexpr Cell a(int lane, int i) { return {lane % 16, lane / 16 * 4 + i}; }
  static constexpr Cell b(int lane, int i) { return {lane / 16 * 4 + i, lane % 16}; }
  static constexpr Cell c(int lane, int i) { return {lane / 16 * 4 + i, lane % 16}; }
};

/// RDNA 3: V_WMMA_F32_16X16X16 in wave32. Lanes 16 to 31 repeat the operands of lanes 0 to 15.
struct Wmma {
  static constexpr int kColumns = 16, kLanes = 32, kOperandLanes = 16, kA = 16, kB = 16, kC = 8;

  static constexpr Cell a(int lane, int i) { return {lane, i}; }
  static constexpr Cell b(int lane, int i) { return {i, lane}; }
  static constexpr Cell c(int lane, int i) { return {2 * i + lane / 16, lane % 16}; }
};

/// By columns.
struct alignas(64) Matrix {
  float &operator[](Cell cell) { return values[cell.column * 16 + cell.row]; }

  std::array<float, 256> values;
};

#ifdef __x86_64__
#define INGOT_ALSO_FOR_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define INGOT_ALSO_FOR_AVX2
#endif

/// A product of two 16-bit floats is exact in f32, so no fused multiply-add is needed.
INGOT_ALSO_FOR_AVX2 void accumulate(const Matrix &a, const Matrix &b, Matrix &c, size_t columns) {
  using Column = float __attribute__((vector_size(64)));
  constexpr size_t kAtOnce = 4; // Enough independent sums to hide an addition's latency.
  for (size_t first = 0; first < columns; first += kAtOnce) {
    Column sums[kAtOnce];
    std::memcpy(sums, &c.values[first * 16], sizeof sums);
    for (size_t k = 0; k < 16; ++k) {
      Column factors;
      std::memcpy(&factors, &a.values[k * 16], sizeof factors);
      for (size_t j = 0; j < kAtOnce; ++j)
        sums[j] += factors * b.values[(first + j) * 16 + k];
    }
    std::memcpy(&c.values[first * 16], sums, sizeof sums);
  }
}

INGOT_ALSO_FOR_AVX2 void flushBelow(Matrix &matrix, float smallestNormal) {
  // A product, because a choice would become a masked store, which is slow on some processors.
  for (float &value : matrix.values)
    value *= static_cast<float>(std::abs(value) >= smallestNormal);
}

void checkReplication(const Lane *warp) {
  using Bits = std::array<uint32_t, 16>;
  for (int lane = 0; lane < 16; ++lane)
    for (const auto operand : {&Lane::a, &Lane::b})
      if (std::bit_cast<Bits>(warp[lane].*operand) != std::bit_cast<Bits>(warp[lane + 16].*operand))
        raiseFault(FaultKind::InvalidOperand,
                   "WMMA needs lanes 16 to 31 to repeat lanes 0 to 15, but operand {} differs "
                   "between lanes {} and {}",
                   operand == &Lane::a ? "A" : "B", lane, lane + 16);
}

/// `smallestInput` is 0 on a GPU that keeps subnormals.
template <typename Layout>
void multiply(Lane *warp, float smallestInput) {
  Matrix a, b, c;
#pragma GCC unroll 64
  for (int lane = 0; lane < Layout::kOperandLanes; ++lane) {
    for (int i = 0; i < Layout::kA; ++i)
      a[Layout::a(lane, i)] = warp[lane].a[i];
    for (int i = 0; i < Layout::kB; ++i)
      b[Layout::b(lane, i)] = warp[lane].b[i];
  }
#pragma GCC unroll 64
  for (int lane = 0; lane < Layout::kLanes; ++lane)
    for (int i = 0; i < Layout::kC; ++i)
      c[Layout::c(lane, i)] = warp[lane].c[i];

  const bool flushes = smallestInput != 0;
  if (flushes) {
    flushBelow(a, smallestInput);
    flushBelow(b, smallestInput);
  }
  accumulate(a, b, c, Layout::kColumns);
  if (flushes)
    flushBelow(c, 0x1p-126F);

#pragma GCC unroll 64
  for (int lane = 0; lane < Layout::kLanes; ++lane)
    for (int i = 0; i < Layout::kC; ++i)
      warp[lane].d[i] = c[Layout::c(lane, i)];
}

} // namespace

void multiplyFragments(const GpuModel &gpu, SiteKind instruction, Lane *warp) {
  const float smallestNormal = instruction == SiteKind::MatrixF16 ? 0x1p-14F : 0x1p-126F;
  const float smallestInput = gpu.matrixFlushesSubnormals ? smallestNormal : 0;
  if (gpu.vendor == Vendor::Nvidia) {
    multiply<Mma>(warp, 0);
  } else if (gpu.waveSize == 64) {
    multiply<Mfma>(warp, smallestInput);
  } else {
    checkReplication(warp);
    multiply<Wmma>(warp, smallestInput);
  }
}

} // namespace ingot::sim
