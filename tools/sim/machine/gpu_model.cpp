#include "tools/sim/machine/gpu_model.h"

#include "runtime/support/error.h"
#include "runtime/support/text_format.h"

#include <array>

namespace ingot::sim {
namespace {

constexpr GpuModel nvidia(std::string_view architecture, uint32_t major, uint32_t minor,
                          std::string_view name, uint32_t multiprocessors, uint64_t gibibytes) {
  return {.architecture = architecture,
          .name = name,
          .vendor = Vendor::Nvidia,
          .multiprocessors = multiprocessors,
          .memoryBytes = gibibytes << 30,
          .waveSize = 32,
          // Every architecture has more, but only as dynamic shared memory.
          .maxStaticSharedBytes = 48 << 10,
          .computeMajor = major,
          .computeMinor = minor,
          .integrated = architecture == "sm_87"};
}

constexpr GpuModel amd(std::string_view architecture, uint32_t waveSize, std::string_view name,
                       uint32_t computeUnits, uint64_t gibibytes) {
  return {.architecture = architecture,
          .name = name,
          .vendor = Vendor::Amd,
          .multiprocessors = computeUnits,
          .memoryBytes = gibibytes << 30,
          .waveSize = waveSize,
          .maxStaticSharedBytes = 64 << 10,
          .matrixFlushesSubnormals = architecture == "gfx90a"};
}

constexpr std::array kModels = {
    nvidia("sm_80", 8, 0, "NVIDIA A100-SXM4-80GB", 108, 80),
    nvidia("sm_86", 8, 6, "NVIDIA GeForce RTX 3090", 82, 24),
    nvidia("sm_87", 8, 7, "NVIDIA Jetson AGX Orin", 16, 64),
    nvidia("sm_89", 8, 9, "NVIDIA GeForce RTX 4090", 128, 24),
    nvidia("sm_90", 9, 0, "NVIDIA H100 80GB HBM3", 132, 80),
    nvidia("sm_100", 10, 0, "NVIDIA B200", 148, 180),
    nvidia("sm_120", 12, 0, "NVIDIA GeForce RTX 5090", 170, 32),
    amd("gfx90a", 64, "AMD Instinct MI210", 104, 64),
    amd("gfx942", 64, "AMD Instinct MI300X", 304, 192),
    amd("gfx1100", 32, "AMD Radeon RX 7900 XTX", 96, 24),
};

} // namespace

std::span<const GpuModel> gpuModels() { return kModels; }

const GpuModel &gpuModel(std::string_view architecture) {
  std::string known;
  for (const GpuModel &model : kModels) {
    if (model.architecture == architecture)
      return model;
    known += fmt::format(" {}", model.architecture);
  }
  fail(ErrorKind::Usage, "the simulator has no GPU '{}'. Choose one of:{}", printable(architecture),
       known);
}

} // namespace ingot::sim
