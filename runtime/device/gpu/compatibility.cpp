#include "runtime/device/gpu/compatibility.h"

#include "runtime/plan/kernel_abi.h"
#include "runtime/support/error.h"

#include <charconv>

namespace ingot {
namespace {

/// The first with the matrix instructions that kernels use.
constexpr int kOldestCapability = 80;

/// 86 for "sm_86", and 0 for a name of any other form.
int capabilityOf(std::string_view architecture) {
  constexpr std::string_view kPrefix = "sm_";
  if (!architecture.starts_with(kPrefix))
    return 0;
  int value = 0;
  const char *end = architecture.data() + architecture.size();
  return std::from_chars(architecture.data() + kPrefix.size(), end, value).ptr == end ? value : 0;
}

int capabilityOf(const fb::Program &program) {
  return capabilityOf(view(program.target()->architecture()));
}

/// "gfx90a" for "gfx90a:sramecc+:xnack-".
std::string_view processorOf(std::string_view architecture) {
  return architecture.substr(0, architecture.find(':'));
}

/// Code that is silent on a feature, such as xnack, runs with it on or off.
bool hasSameFeatures(std::string_view code, std::string_view device) {
  for (size_t at = code.find(':'); at != std::string_view::npos;) {
    const size_t next = code.find(':', at + 1);
    if (device.find(code.substr(at, next - at)) == std::string_view::npos)
      return false;
    at = next;
  }
  return true;
}

bool architectureSuits(const fb::Program &program, const GpuInfo &gpu) {
  const std::string_view code = view(program.target()->architecture());
  if (program.target()->device() != gpu.kind)
    return false;
  if (gpu.kind == fb::DeviceKind::Hip)
    return processorOf(code) == processorOf(gpu.architecture) &&
           hasSameFeatures(code, gpu.architecture);
  // The driver compiles PTX for any device that is at least as new.
  return capabilityOf(code) > 0 && capabilityOf(code) <= capabilityOf(gpu.architecture);
}

/// Why a program of a suitable architecture cannot run, and what to do. Empty if it can.
std::string findObstacle(const fb::Program &program, const GpuInfo &gpu) {
  if (program.kernel_abi() != abi::kVersion)
    return fmt::format("uses calling convention {}, but this Ingot uses {}. Recompile with "
                       "--target {}",
                       program.kernel_abi(), abi::kVersion, targetFor(gpu));
  const int64_t needed = program.target()->min_driver_version();
  if (needed > gpu.driverVersion)
    return fmt::format(
        "needs a driver for {}, but {} has one for {}. Upgrade the driver{}",
        describeDriver(gpu.kind, needed), gpu.label(), describeDriver(gpu.kind, gpu.driverVersion),
        capabilityOf(program) > kOldestCapability
            ? fmt::format(", or recompile with --target cuda:sm_{}", kOldestCapability)
            : "");
  return "";
}

} // namespace

const fb::Program &chooseGpuProgram(const Plan &plan, const GpuInfo &gpu) {
  const fb::Program *best = nullptr;
  std::string obstacle;
  for (const fb::Program *program : list(plan.metadata().programs())) {
    if (!architectureSuits(*program, gpu))
      continue;
    if (const std::string found = findObstacle(*program, gpu); !found.empty())
      obstacle = fmt::format("its target {} {}", view(program->target()->name()), found);
    else if (!best || capabilityOf(*program) > capabilityOf(*best))
      best = program;
  }
  if (best)
    return *best;
  if (!obstacle.empty())
    refuse("{} cannot run on {}: {}.", plan.name(), gpu.label(), obstacle);

  const bool tooOld =
      gpu.kind == fb::DeviceKind::Cuda && capabilityOf(gpu.architecture) < kOldestCapability;
  refuse("{} has kernels for {}, but {} ({}) is {}. {}.", plan.name(), listTargets(plan),
         gpu.label(), gpu.name, processorOf(gpu.architecture),
         tooOld ? fmt::format("Ingot needs sm_{} or later, so recompile with --target host",
                              kOldestCapability)
                : "Recompile with --target " + targetFor(gpu));
}

bool cubinRunsOn(const fb::Program &program, const GpuInfo &gpu) {
  return program.binary_segment() && architectureSuits(program, gpu) &&
         capabilityOf(program) / 10 == capabilityOf(gpu.architecture) / 10;
}

std::string targetFor(const GpuInfo &gpu) {
  return fmt::format("{}:{}", deviceKindName(gpu.kind), processorOf(gpu.architecture));
}

std::string listTargets(const Plan &plan) {
  std::string names;
  for (const fb::Program *program : list(plan.metadata().programs())) {
    const fb::Target &target = *program->target();
    names += names.empty() ? "" : ", ";
    // A GPU target's own name may be a card's.
    names +=
        target.device() == fb::DeviceKind::Cpu
            ? std::string(view(target.name()))
            : fmt::format("{}:{}", deviceKindName(target.device()), view(target.architecture()));
  }
  return names;
}

} // namespace ingot
