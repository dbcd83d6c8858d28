#include "runtime/device/gpu/hip_api.h"
#include "runtime/device/gpu/vendor_drivers.h"
#include "tests/runtime/device/gpu/fake_gpu.h"

#include <cstring>

namespace ingot::test {
namespace {

/// By the offsets of hipDeviceProp_t in the headers of ROCm 6.0 to 7.1.
void describe(const FakeGpu::Device &device, void *properties) {
  auto *bytes = static_cast<char *>(properties);
  const auto put = [&](size_t offset, auto value) {
    std::memcpy(bytes + offset, &value, sizeof value);
  };
  std::memset(bytes, 0x55, 1472);
  std::strncpy(bytes, "Fake", 256);
  put(288, device.totalBytes);
  put(388, 4);
  put(396, int{device.integrated});
  put(608, device.clockKhz);
  put(612, device.busBits);
  std::strncpy(bytes + 1160, device.architecture.c_str(), 255);
}

/// `...` is the body, in which `gpu` is the fake.
#define FAKE(name, ...)                                                                            \
  {                                                                                                \
    return FakeGpu::call<hipError_t>(name, [&]([[maybe_unused]] FakeGpu &gpu) { __VA_ARGS__; });   \
  }
#define FAKE_DESTROY(name, kind)                                                                   \
  [](auto handle) { return FakeGpu::destroy<hipError_t>(name, kind, handle); }

// clang-format off
void addDevices(HipApi &api) {
  api.getErrorName = [](hipError_t) { return "FAKE_ERROR"; };
  api.getErrorString = [](hipError_t) { return "planted"; };
  api.init = [](unsigned) FAKE("hipInit", return gpu.devices.empty() ? NoDevice : Success);
  api.runtimeGetVersion = [](int *version) FAKE("hipRuntimeGetVersion", *version = gpu.version);
  api.getDeviceCount = [](int *count) FAKE("hipGetDeviceCount",
      *count = static_cast<int>(gpu.devices.size()); return *count == 0 ? NoDevice : Success);
  api.getDeviceProperties = [](HipDeviceProperties *properties, int ordinal) FAKE(
      "hipGetDevicePropertiesR0600", describe(gpu.devices.at(ordinal), properties));
  api.setDevice = [](int) FAKE("hipSetDevice", gpu.makeCurrent());
}

void addMemory(HipApi &api) {
  api.memGetInfo = [](size_t *free, size_t *) FAKE("hipMemGetInfo",
      *free = gpu.devices[0].freeBytes);
  api.malloc = [](void **address, size_t bytes) FAKE("hipMalloc",
      gpu.create("device", address, bytes));
  api.free = FAKE_DESTROY("hipFree", "device");
  api.hostMalloc = [](void **address, size_t bytes, unsigned) FAKE("hipHostMalloc",
      gpu.create("pinned", address, bytes));
  api.hostFree = FAKE_DESTROY("hipHostFree", "pinned");
  api.memcpyHtoDAsync = [](void *to, auto *from, size_t bytes, hipStream_t) FAKE(
      "hipMemcpyHtoDAsync", gpu.copy(to, "device", from, "pinned", bytes));
  api.memcpyDtoHAsync = [](void *to, void *from, size_t bytes, hipStream_t) FAKE(
      "hipMemcpyDtoHAsync", gpu.copy(to, "pinned", from, "device", bytes));
  api.streamCreateWithFlags = [](hipStream_t *stream, unsigned) FAKE("hipStreamCreateWithFlags",
      gpu.create("stream", stream));
  api.streamDestroy = FAKE_DESTROY("hipStreamDestroy", "stream");
  api.streamSynchronize = [](hipStream_t) FAKE("hipStreamSynchronize", return gpu.synchronize());
  api.eventCreateWithFlags = [](hipEvent_t *event, unsigned) FAKE("hipEventCreateWithFlags",
      gpu.create("event", event));
  api.eventDestroy = FAKE_DESTROY("hipEventDestroy", "event");
  api.eventRecord = [](hipEvent_t event, hipStream_t) FAKE("hipEventRecord", gpu.record(event));
  api.eventSynchronize = [](hipEvent_t event) FAKE("hipEventSynchronize", gpu.wait(event));
}

void addKernels(HipApi &api) {
  api.moduleLoadData = [](hipModule_t *module, const void *image) FAKE("hipModuleLoadData",
      return gpu.loadModule(reinterpret_cast<void **>(module), image));
  api.moduleUnload = FAKE_DESTROY("hipModuleUnload", "module");
  api.moduleGetFunction = [](hipFunction_t *function, hipModule_t module, const char *symbol) FAKE(
      "hipModuleGetFunction",
      return gpu.findFunction(reinterpret_cast<void **>(function), module, symbol));
  api.moduleLaunchKernel = [](hipFunction_t function, unsigned x, unsigned y, unsigned z,
                              unsigned width, unsigned height, unsigned depth, unsigned,
                              hipStream_t, void **parameters, void **) FAKE("hipModuleLaunchKernel",
      gpu.launch(gpu.nodeOf(function, {x, y, z}, {width, height, depth}, parameters)));
  api.graphCreate = [](hipGraph_t *graph, unsigned) FAKE("hipGraphCreate",
      gpu.create("graph", graph));
  api.graphDestroy = FAKE_DESTROY("hipGraphDestroy", "graph");
  api.graphAddKernelNode = [](hipGraphNode_t *added, hipGraph_t graph, const hipGraphNode_t *after,
                              size_t count, const hipKernelNodeParams *node) FAKE(
      "hipGraphAddKernelNode",
      *added = static_cast<hipGraphNode_t>(gpu.addNode(
          graph,
          gpu.nodeOf(node->func, {node->gridDim.x, node->gridDim.y, node->gridDim.z},
                     {node->blockDim.x, node->blockDim.y, node->blockDim.z}, node->kernelParams),
          std::vector<void *>(after, after + count))));
  api.graphInstantiate = [](hipGraphExec_t *executable, hipGraph_t graph, hipGraphNode_t *, char *,
                            size_t) FAKE("hipGraphInstantiate",
      *executable = static_cast<hipGraphExec_t>(gpu.instantiate(graph)));
  api.graphLaunch = [](hipGraphExec_t executable, hipStream_t) FAKE("hipGraphLaunch",
      gpu.launchGraph(executable));
  api.graphExecDestroy = FAKE_DESTROY("hipGraphExecDestroy", "executable");
}
// clang-format on

} // namespace

std::unique_ptr<GpuDriver> fakeHipDriver() {
  HipApi api;
  addDevices(api);
  addMemory(api);
  addKernels(api);
  return makeHipDriver(api);
}

} // namespace ingot::test
