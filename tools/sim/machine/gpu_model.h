#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace ingot::sim {

enum class Vendor { Nvidia, Amd };

/// One card of an architecture. The compiler's table of targets is deliberately a separate one, so
/// that a wrong fact in either shows.
struct GpuModel {
  std::string_view architecture; ///< "sm_86" or "gfx90a".
  std::string_view name;
  Vendor vendor;
  uint32_t multiprocessors; ///< SMs or compute units.
  uint64_t memoryBytes;
  uint32_t waveSize;
  uint32_t maxStaticSharedBytes; ///< For one block.
  uint32_t maxBlockThreads = 1024;
  uint32_t maxGridX = 0x7fffffff; ///< In blocks. AMD also limits a grid to 2^32 - 1 threads in x.
  uint32_t maxGridY = 65535;
  uint32_t computeMajor = 0; ///< NVIDIA's compute capability.
  uint32_t computeMinor = 0;
  bool integrated = false; ///< Shares its memory with the host.
  /// Whether matrix instructions take subnormal inputs, and give subnormal results, as zero.
  bool matrixFlushesSubnormals = false;
};

std::span<const GpuModel> gpuModels();

/// Throws a Usage error that lists the architectures if this is not one of them.
const GpuModel &gpuModel(std::string_view architecture);

} // namespace ingot::sim
