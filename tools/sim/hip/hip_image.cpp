#include "tools/sim/hip/hip_image.h"

#include "tools/sim/driver/elf_image.h"
#include "tools/sim/driver/status.h"

#include <hip/hip_runtime_api.h>

namespace ingot::sim {
namespace {

constexpr int kRocm61 = 60100000;
/// ROCm 6.2 reads code objects up to version 5.
constexpr int kRocm63 = 60300000;

/// From EF_AMDGPU_MACH, the low byte of the header's flags.
std::string processorOf(uint32_t machine) {
  switch (machine) {
  case 0x3f:
    return "gfx90a";
  case 0x41:
    return "gfx1100";
  case 0x4c:
    return "gfx942";
  default:
    return fmt::format("processor {:#x}", machine);
  }
}

} // namespace

std::string_view acceptHipImage(const void *image, const GpuModel &gpu, int driverVersion) {
  const auto elf = readElf(image);
  if (!elf || elf->header.e_machine != EM_AMDGPU || elf->header.e_type != ET_DYN)
    throw DriverError(static_cast<Status>(hipErrorInvalidKernelFile),
                      "it is not a linked code object");

  // What FatBinaryInfo::BuildProgram returns when the program does not build or load.
  const auto unloadable = static_cast<Status>(
      driverVersion < kRocm61 ? hipErrorSharedObjectInitFailed : hipErrorNoBinaryForGpu);
  const int codeObjectVersion = elf->header.e_ident[EI_ABIVERSION] + 2;
  if (codeObjectVersion > 5 && driverVersion < kRocm63)
    throw DriverError(unloadable,
                      fmt::format("code object v{} needs ROCm 6.3 or later", codeObjectVersion));
  const std::string processor = processorOf(elf->header.e_flags & 0xff);
  if (processor != gpu.architecture)
    throw DriverError(unloadable, fmt::format("the code object is for {}, but the device is {}",
                                              processor, gpu.architecture));
  return elf->bytes;
}

} // namespace ingot::sim
