#include "tools/sim/driver/gate.h"

#include <cstdlib>

namespace ingot::sim {
namespace {

Gate *openedGate = nullptr;

/// Runs after every atexit handler and every destructor of the client's static objects.
[[gnu::destructor]] void finishAtExit() {
  if (openedGate != nullptr)
    openedGate->finish();
}

Status defaultFailure(CallKind kind) {
  if (kind == CallKind::Allocation)
    return Status::OutOfMemory;
  return kind == CallKind::Wait ? Status::LaunchFailed : Status::Unknown;
}

} // namespace

Gate &Gate::instance(const Dialect &dialect) {
  static Gate *const gate = openedGate = new Gate(dialect);
  return *gate;
}

Gate::Gate(const Dialect &dialect) : dialect_(dialect) {
  try {
    const char *settings = std::getenv(kSettingsVariable);
    if (settings == nullptr)
      fail(ErrorKind::Usage, "this driver is a stand-in, and has devices only under ingot-sim");
    driver_.emplace(decodeSettings(settings), dialect);
  } catch (const std::exception &error) {
    say(error.what());
  }
}

Status Gate::call(std::string_view name, CallKind kind, const Body &body) noexcept {
  const std::lock_guard lock(mutex_);
  if (!driver_)
    return Status::NoDevice;
  const Status injected = injectedFailure(name, kind);
  const bool unaffectedByLoss = kind == CallKind::Query || kind == CallKind::Selection;
  Status status = injected != Status::Success || unaffectedByLoss ? injected : sticky_;
  if (injected != Status::Success && kind == CallKind::Wait)
    loseDevice(injected);
  if (status == Status::Success || kind == CallKind::Selection || kind == CallKind::Release) {
    const Status own = attempt(name, body);
    if (status == Status::Success)
      status = own;
  }
  return status;
}

Status Gate::injectedFailure(std::string_view name, CallKind kind) {
  const Settings &settings = driver_->settings();
  const uint64_t occurrence = ++driver_->stats().calls[std::string(name)];
  for (const Failure &failure : settings.failures) {
    if (failure.call != name || failure.occurrence != occurrence)
      continue;
    driver_->forgiveRefusedImage();
    return settings.failureCode != 0 ? static_cast<Status>(settings.failureCode)
                                     : defaultFailure(kind);
  }
  return Status::Success;
}

Status Gate::attempt(std::string_view name, const Body &body) {
  try {
    body(*driver_);
    return Status::Success;
  } catch (const Misuse &error) {
    recordFinding(name, error.what(), Status::LaunchFailed);
    return error.status();
  } catch (const DriverError &error) {
    return error.status();
  } catch (const Fault &fault) {
    const Status status = statusOf(fault.fault());
    const bool byAddress = status == Status::IllegalAddress || status == dialect_.misalignedAddress;
    if (status != Status::OutOfMemory)
      recordFinding(name, fault.what(), byAddress ? status : Status::LaunchFailed);
    return status;
  } catch (const std::exception &error) {
    recordFinding(name, fmt::format("the simulator failed: {}", error.what()), Status::Unknown);
    return Status::Unknown;
  }
}

Status Gate::statusOf(FaultKind fault) const {
  switch (fault) {
  case FaultKind::InvalidImage:
    return Status::InvalidImage;
  case FaultKind::WrongArchitecture:
    return Status::NoBinaryForGpu;
  case FaultKind::InvalidLaunch:
    return dialect_.invalidLaunch;
  case FaultKind::OutOfMemory:
    return Status::OutOfMemory;
  case FaultKind::OutOfBounds:
  case FaultKind::HostPointer:
    return Status::IllegalAddress;
  case FaultKind::Misaligned:
    return dialect_.misalignedAddress;
  default: // A real GPU would hang, or go on with wrong values.
    return Status::LaunchFailed;
  }
}

void Gate::loseDevice(Status error) {
  if (sticky_ == Status::Success)
    sticky_ = error;
  driver_->abandonWork();
}

void Gate::recordFinding(std::string_view name, std::string_view finding, Status sticky) {
  // Whatever follows the first finding is likely to be its consequence.
  if (!std::exchange(hasFinding_, true))
    reportFinding(driver_->settings().reportFile, fmt::format("{}: {}", name, finding));
  loseDevice(sticky);
}

void Gate::finish() noexcept {
  const std::lock_guard lock(mutex_);
  if (!driver_)
    return;
  const Settings &settings = driver_->settings();
  attempt("at exit", [](Driver &driver) { driver.checkAtExit(); });
  attempt("at exit", [&](Driver &driver) {
    reportCalls(settings.reportFile, driver.stats().calls);
    if (!settings.statsFile.empty())
      writeStats(driver.stats(), settings.statsFile);
  });
}

} // namespace ingot::sim
