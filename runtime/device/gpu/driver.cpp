#include "runtime/device/gpu/driver.h"

#include "runtime/device/gpu/vendor_drivers.h"
#include "runtime/support/error.h"

namespace ingot {

std::string describeDriver(fb::DeviceKind kind, int64_t version) {
  if (kind == fb::DeviceKind::Cuda)
    return fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
  return fmt::format("ROCm {}.{}", version / 10'000'000, version % 10'000'000 / 100'000);
}

std::string GpuInfo::label() const { return fmt::format("{}:{}", deviceKindName(kind), ordinal); }

std::unique_ptr<GpuDriver> openDriver(fb::DeviceKind kind) {
#ifdef INGOT_HAS_CUDA
  if (kind == fb::DeviceKind::Cuda)
    return openCudaDriver();
#endif
#ifdef INGOT_HAS_HIP
  if (kind == fb::DeviceKind::Hip)
    return openHipDriver();
#endif
  refuse("this ingot was built without {}. Install them, and build it again",
         kind == fb::DeviceKind::Cuda ? "the CUDA Toolkit's headers" : "HIP's headers");
}

void checkDriverVersion(fb::DeviceKind kind, int version) {
  const int oldest = kind == fb::DeviceKind::Cuda ? kOldestCudaVersion : kOldestHipVersion;
  if (version < oldest)
    refuse("the driver is for {}, but Ingot needs {} or later. Upgrade the driver",
           describeDriver(kind, version), describeDriver(kind, oldest));
}

} // namespace ingot
