#include "tools/sim/machine/machine.h"

#include "runtime/support/text_format.h"
#include "tools/sim/machine/executor.h"

namespace ingot::sim {

Machine::Machine(const GpuModel &gpu)
    : gpu_(gpu), memory_(gpu.memoryBytes), lanes_(std::make_unique<LanePool>()) {}

Machine::~Machine() = default;

void Machine::checkLaunch(const Kernel &kernel, Dim3 grid, Dim3 block,
                          std::span<const DeviceAddress> arguments) const {
  const std::string name = fmt::format("kernel '{}'", printable(kernel.name));
  if (block.x > std::min(gpu_.maxBlockThreads, kMaxThreads))
    raiseFault(FaultKind::InvalidLaunch, "{}: a block of {} threads exceeds the {} of {}", name,
               block.x, gpu_.maxBlockThreads, gpu_.architecture);
  if (block.x != kernel.blockThreads || block.y != 1 || block.z != 1)
    raiseFault(FaultKind::InvalidLaunch,
               "{} is declared for blocks of ({}, 1, 1) threads, but launched with ({}, {}, {})",
               name, kernel.blockThreads, block.x, block.y, block.z);
  const uint32_t maxGridX =
      gpu_.vendor == Vendor::Amd ? std::min(gpu_.maxGridX, UINT32_MAX / block.x) : gpu_.maxGridX;
  if (grid.x == 0 || grid.x > maxGridX || grid.y == 0 || grid.y > gpu_.maxGridY || grid.z != 1)
    raiseFault(FaultKind::InvalidLaunch,
               "{}: a grid of ({}, {}, {}) blocks is outside (1, 1, 1) to ({}, {}, 1) on {}", name,
               grid.x, grid.y, grid.z, maxGridX, gpu_.maxGridY, gpu_.architecture);
  if (kernel.sharedBytes > gpu_.maxStaticSharedBytes)
    raiseFault(FaultKind::InvalidLaunch, "{} has {} bytes of static shared memory; {} allows {}",
               name, kernel.sharedBytes, gpu_.architecture, gpu_.maxStaticSharedBytes);
  if (arguments.size() != kernel.parameterCount)
    raiseFault(FaultKind::InvalidLaunch, "{} has {} parameters, but was given {} arguments", name,
               kernel.parameterCount, arguments.size());
  for (size_t index = 0; index < arguments.size(); ++index) {
    const DeviceAddress address = arguments[index];
    if (address == 0)
      continue;
    if (!DeviceMemory::isDeviceAddress(address))
      raiseFault(FaultKind::HostPointer, "{}: argument {} is {:#x}, a host pointer", name, index,
                 address);
    // An empty buffer may lie at the very end of its allocation.
    if (!memory_.allocationAt(address) && !memory_.allocationAt(address - 1))
      raiseFault(FaultKind::OutOfBounds, "{}: argument {} is {:#x}, which is in no allocation",
                 name, index, address);
  }
}

LaunchResult Machine::launch(const Kernel &kernel, Dim3 grid, Dim3 block,
                             std::span<const DeviceAddress> arguments,
                             const LaunchOptions &options) {
  checkLaunch(kernel, grid, block, arguments);
  const HostKernel &code = kernel.module->compile(kernel, options.mode == LaunchMode::CountOnly);
  return Executor(gpu_, memory_, *lanes_, kernel, code, arguments, options).run(grid);
}

} // namespace ingot::sim
