#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace ingot {

/// While it lives, this thread rounds to nearest, traps nothing and treats subnormals as zero.
/// Subnormals are slow, and a result must not depend on which thread computed it.
class KernelFloatMode {
public:
  KernelFloatMode() : saved_(read()) { write(kMode); }
  KernelFloatMode(const KernelFloatMode &) = delete;
  KernelFloatMode &operator=(const KernelFloatMode &) = delete;
  ~KernelFloatMode() { write(saved_); }

private:
#if defined(__x86_64__)
  /// MXCSR: flush to zero, every exception masked, denormals are zero.
  static constexpr uint64_t kMode = 0x8000 | 0x1f80 | 0x0040;
  static uint64_t read() { return _mm_getcsr(); }
  static void write(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#else
  /// FPCR.FZ, which covers both inputs and results.
  static constexpr uint64_t kMode = uint64_t{1} << 24;
  static uint64_t read() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

  uint64_t saved_;
};

} // namespace ingot
