#include "runtime/device/device_choice.h"

#include "runtime/device/cpu/program_choice.h"
#include "runtime/device/gpu/compatibility.h"
#include "runtime/support/error.h"
#include "runtime/support/log.h"
#include "runtime/support/text_format.h"

#include <algorithm>
#include <charconv>

namespace ingot {
namespace {

bool hasCodeFor(const Plan &plan, fb::DeviceKind kind) {
  const auto &programs = list(plan.metadata().programs());
  return std::any_of(programs.begin(), programs.end(), [&](const fb::Program *program) {
    return program->target()->device() == kind;
  });
}

/// The best GPU that it has been shown, and why the other devices will not do.
class Search {
public:
  explicit Search(const Plan &plan) : plan_(plan) {}

  void considerGpus(const DeviceRequest &request, const DriverOpener &open) {
    std::shared_ptr<GpuDriver> driver;
    std::vector<GpuInfo> gpus;
    const char *kind = deviceKindName(request.kind);
    try {
      driver = open(request.kind);
      gpus = driver->devices();
    } catch (const Error &error) {
      return reject(error.kind(), fmt::format("{}: {}.", kind, error.what()));
    }
    if (gpus.empty())
      return reject(ErrorKind::Refused, fmt::format("{}: the driver finds no device.", kind));
    if (request.ordinal >= std::ssize(gpus))
      return reject(ErrorKind::Refused, fmt::format("There is no {0}:{1}: the last is {0}:{2}.",
                                                    kind, *request.ordinal, gpus.size() - 1));
    for (const GpuInfo &gpu : gpus)
      if (request.ordinal.value_or(gpu.ordinal) == gpu.ordinal)
        consider({driver, gpu});
  }

  bool cpuWillDo() {
    try {
      chooseCpuProgram(plan_, detectHostCpu());
      return true;
    } catch (const Error &error) {
      reject(error.kind(), error.what());
      return false;
    }
  }

  const std::optional<ChosenGpu> &best() const { return best_; }
  bool bestHoldsWeights() const { return best_ && std::get<0>(bestRank_); }
  const std::string &reasons() const { return reasons_; }

  /// A driver that failed may hide a device that would do, so that is the machine's fault.
  ErrorKind failureKind() const { return driverFailed_ ? ErrorKind::Machine : ErrorKind::Refused; }

private:
  using Rank = std::tuple<bool, double, uint64_t>;

  void consider(ChosenGpu candidate) {
    const GpuInfo &gpu = candidate.info;
    try {
      const fb::Program &program = chooseGpuProgram(plan_, gpu);
      const bool holds = program.weights_bytes() + program.arena_bytes() <= gpu.totalBytes;
      if (!holds)
        reject(ErrorKind::DoesNotFit,
               fmt::format("{} has only {}.", gpu.label(), formatBytes(gpu.totalBytes)));
      const Rank rank{holds, gpu.peakBytesPerSecond.value_or(0), gpu.totalBytes};
      if (!best_ || rank > bestRank_) {
        best_ = std::move(candidate);
        bestRank_ = rank;
      }
    } catch (const Error &error) {
      reject(error.kind(), error.what());
    }
  }

  void reject(ErrorKind kind, const std::string &reason) {
    driverFailed_ |= kind == ErrorKind::Machine;
    reasons_ += (reasons_.empty() ? "" : " ") + reason;
  }

  const Plan &plan_;
  std::optional<ChosenGpu> best_;
  Rank bestRank_;
  std::string reasons_;
  bool driverFailed_ = false;
};

} // namespace

DeviceRequest parseDeviceRequest(std::string_view text) {
  for (const fb::DeviceKind kind : fb::EnumValuesDeviceKind()) {
    const std::string prefix = std::string(deviceKindName(kind)) + ':';
    if (text == deviceKindName(kind))
      return {kind};
    if (kind == fb::DeviceKind::Cpu || !text.starts_with(prefix))
      continue;
    const std::string_view numbers = text.substr(prefix.size());
    if (numbers.find_first_not_of("0123456789,") != std::string_view::npos)
      break;
    int ordinal = 0;
    const auto [stop, error] =
        std::from_chars(numbers.data(), numbers.data() + numbers.size(), ordinal);
    if (error != std::errc() || numbers.ends_with(','))
      break;
    if (stop != numbers.data() + numbers.size())
      refuse("--device is '{}', but a plan runs on one device. Name one, such as {}{}.", text,
             prefix, ordinal);
    return {kind, ordinal};
  }
  fail(ErrorKind::Usage, "--device is '{}'. Write cpu, cuda[:N] or hip[:N].", text);
}

std::optional<ChosenGpu> chooseDevice(const Plan &plan, const std::optional<DeviceRequest> &request,
                                      const DriverOpener &open) {
  if (request && !hasCodeFor(plan, request->kind))
    refuse("{} has no code for --device {}: its targets are {}. Choose another device, or "
           "recompile with --target {}.",
           plan.name(), deviceKindName(request->kind), listTargets(plan),
           request->kind == fb::DeviceKind::Cpu
               ? "host"
               : fmt::format("{}:ARCHITECTURE, which `ingot doctor` gives",
                             deviceKindName(request->kind)));
  const auto allows = [&](fb::DeviceKind kind) {
    return request ? request->kind == kind : hasCodeFor(plan, kind);
  };

  Search search(plan);
  for (const fb::DeviceKind kind : {fb::DeviceKind::Cuda, fb::DeviceKind::Hip})
    if (allows(kind))
      search.considerGpus(request.value_or(DeviceRequest{kind}), open);
  if (search.bestHoldsWeights())
    return search.best();
  if (allows(fb::DeviceKind::Cpu) && search.cpuWillDo()) {
    if (!search.reasons().empty())
      log::warn("running on the CPU, as no GPU will do. {}", search.reasons());
    return std::nullopt;
  }
  // Loading it says by how much it does not fit.
  if (search.best())
    return search.best();
  fail(search.failureKind(), "no device will run {}, whose targets are {}. {}{}{}", plan.name(),
       listTargets(plan), search.reasons(),
       search.failureKind() == ErrorKind::Machine ? " Check the driver with `ingot doctor`." : "",
       hasCodeFor(plan, fb::DeviceKind::Cpu) ? "" : " For the CPU, recompile with --target host.");
}

} // namespace ingot
