#include "runtime/device/cpu/program_choice.h"

#include "runtime/plan/kernel_abi.h"
#include "runtime/support/error.h"

#include <algorithm>

namespace ingot {
namespace {

void appendTo(std::string &text, std::string_view separator, std::string_view item) {
  text.append(text.empty() ? "" : separator).append(item);
}

/// Why `host` cannot run the program, or empty if it can.
std::string findObstacle(const fb::Program &program, const HostCpu &host) {
  const fb::Target &target = *program.target();
  if (target.device() != fb::DeviceKind::Cpu)
    return "is for a GPU";
  if (view(target.architecture()) != host.architecture)
    return fmt::format("is {} code, but this CPU is {}", view(target.architecture()),
                       host.architecture);
  if (program.kernel_abi() != abi::kVersion)
    return fmt::format("uses calling convention {}, but this Ingot uses {}", program.kernel_abi(),
                       abi::kVersion);

  const std::vector<std::string_view> known = knownCpuFeatures(host.architecture);
  std::string missing;
  for (const flatbuffers::String *feature : list(target.features())) {
    const std::string_view name = view(feature);
    if (std::find(known.begin(), known.end(), name) == known.end())
      return fmt::format("needs the feature {}, which this Ingot does not know", name);
    if (std::find(host.features.begin(), host.features.end(), name) == host.features.end())
      appendTo(missing, ", ", name);
  }
  return missing.empty() ? "" : fmt::format("needs {}, which this CPU lacks", missing);
}

uint32_t featureCount(const fb::Program &program) {
  return list(program.target()->features()).size();
}

} // namespace

const fb::Program &chooseCpuProgram(const Plan &plan, const HostCpu &host) {
  const fb::Program *best = nullptr;
  std::string obstacles;
  for (const fb::Program *program : list(plan.metadata().programs())) {
    const std::string obstacle = findObstacle(*program, host);
    if (!obstacle.empty())
      appendTo(obstacles, "; ",
               fmt::format("its target {} {}", view(program->target()->name()), obstacle));
    else if (!best || featureCount(*program) > featureCount(*best))
      best = program;
  }
  if (!best)
    refuse("{} cannot run here: {}. Recompile on this machine with --target host.", plan.name(),
           obstacles);
  return *best;
}

} // namespace ingot
