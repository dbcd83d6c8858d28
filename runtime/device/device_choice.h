#pragma once

#include "runtime/device/gpu/driver.h"
#include "runtime/plan/plan.h"

#include <functional>

namespace ingot {

/// A value of --device.
struct DeviceRequest {
  fb::DeviceKind kind = fb::DeviceKind::Cpu;
  /// Absent for the best of that kind.
  std::optional<int> ordinal{};
};

/// Reads cpu, cuda[:N] or hip[:N]. Refuses a list of devices, and anything else is wrong usage.
DeviceRequest parseDeviceRequest(std::string_view text);

struct ChosenGpu {
  std::shared_ptr<GpuDriver> driver;
  GpuInfo info;
};

using DriverOpener = std::function<std::unique_ptr<GpuDriver>(fb::DeviceKind)>;

/// The GPU to run the plan on, or none for the CPU. Of the devices that `request` allows and the
/// plan has code for, it takes one whose memory holds the weights; then a GPU before the CPU; then
/// the most bandwidth. Opens only drivers that the plan has code for. Fails with every device's
/// reason if none will do.
std::optional<ChosenGpu> chooseDevice(const Plan &plan, const std::optional<DeviceRequest> &request,
                                      const DriverOpener &open = openDriver);

} // namespace ingot
