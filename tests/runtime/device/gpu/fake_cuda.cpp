#include "runtime/device/gpu/cuda_api.h"
#include "runtime/device/gpu/vendor_drivers.h"
#include "tests/runtime/device/gpu/fake_gpu.h"

#include <cstring>

namespace ingot::test {
namespace {

int attributeOf(const FakeGpu::Device &device, CUdevice_attribute which) {
  const int capability = std::stoi(device.architecture.substr(3));
  return std::map<CUdevice_attribute, int>{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
      {CU_DEVICE_ATTRIBUTE_INTEGRATED, device.integrated},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, device.clockKhz},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, device.busBits}}
      .at(which);
}

/// `...` is the body, in which `gpu` is the fake.
#define FAKE(name, ...)                                                                            \
  {                                                                                                \
    return FakeGpu::call<CUresult>(name, [&]([[maybe_unused]] FakeGpu &gpu) { __VA_ARGS__; });     \
  }
#define FAKE_DESTROY(name, kind)                                                                   \
  [](auto handle) { return FakeGpu::destroy<CUresult>(name, kind, handle); }

// clang-format off
void addDevices(CudaApi &api) {
  api.getErrorName = [](CUresult, const char **name) { return *name = "FAKE_ERROR", CUDA_SUCCESS; };
  api.getErrorString = [](CUresult, const char **text) { return *text = "planted", CUDA_SUCCESS; };
  api.init = [](unsigned) FAKE("cuInit", return gpu.devices.empty() ? NoDevice : Success);
  api.driverGetVersion = [](int *version) FAKE("cuDriverGetVersion", *version = gpu.version);
  api.deviceGetCount = [](int *count) FAKE("cuDeviceGetCount",
      *count = static_cast<int>(gpu.devices.size()));
  api.deviceGet = [](CUdevice *device, int ordinal) FAKE("cuDeviceGet", *device = ordinal);
  api.deviceGetName = [](char *name, int size, CUdevice) FAKE("cuDeviceGetName",
      std::strncpy(name, "Fake", size));
  api.deviceGetAttribute = [](int *value, CUdevice_attribute which, CUdevice device) FAKE(
      "cuDeviceGetAttribute", *value = attributeOf(gpu.devices.at(device), which));
  api.deviceTotalMem = [](size_t *bytes, CUdevice device) FAKE("cuDeviceTotalMem",
      *bytes = gpu.devices.at(device).totalBytes);
  api.primaryCtxRetain = [](CUcontext *context, CUdevice) FAKE("cuDevicePrimaryCtxRetain",
      gpu.create("context", context));
  api.primaryCtxRelease = [](CUdevice) {
    return FakeGpu::destroy<CUresult>("cuDevicePrimaryCtxRelease", "context", nullptr);
  };
  api.ctxSetCurrent = [](CUcontext) FAKE("cuCtxSetCurrent", gpu.makeCurrent());
}

void addMemory(CudaApi &api) {
  api.memGetInfo = [](size_t *free, size_t *) FAKE("cuMemGetInfo", *free = gpu.devices[0].freeBytes);
  api.memAlloc = [](CUdeviceptr *address, size_t bytes) FAKE("cuMemAlloc",
      gpu.create("device", address, bytes));
  api.memFree = [](CUdeviceptr address) {
    return FakeGpu::destroy<CUresult>("cuMemFree", "device", asPointer(address));
  };
  api.memHostAlloc = [](void **address, size_t bytes, unsigned) FAKE("cuMemHostAlloc",
      gpu.create("pinned", address, bytes));
  api.memFreeHost = FAKE_DESTROY("cuMemFreeHost", "pinned");
  api.memcpyHtoDAsync = [](CUdeviceptr to, const void *from, size_t bytes, CUstream) FAKE(
      "cuMemcpyHtoDAsync", gpu.copy(asPointer(to), "device", from, "pinned", bytes));
  api.memcpyDtoHAsync = [](void *to, CUdeviceptr from, size_t bytes, CUstream) FAKE(
      "cuMemcpyDtoHAsync", gpu.copy(to, "pinned", asPointer(from), "device", bytes));
  api.streamCreate = [](CUstream *stream, unsigned) FAKE("cuStreamCreate",
      gpu.create("stream", stream));
  api.streamDestroy = FAKE_DESTROY("cuStreamDestroy", "stream");
  api.streamSynchronize = [](CUstream) FAKE("cuStreamSynchronize", return gpu.synchronize());
  api.eventCreate = [](CUevent *event, unsigned) FAKE("cuEventCreate", gpu.create("event", event));
  api.eventDestroy = FAKE_DESTROY("cuEventDestroy", "event");
  api.eventRecord = [](CUevent event, CUstream) FAKE("cuEventRecord", gpu.record(event));
  api.eventSynchronize = [](CUevent event) FAKE("cuEventSynchronize", gpu.wait(event));
}

void addKernels(CudaApi &api) {
  api.moduleLoadDataEx = [](CUmodule *module, const void *image, unsigned, CUjit_option *, void **)
      FAKE("cuModuleLoadDataEx", return gpu.loadModule(reinterpret_cast<void **>(module), image));
  api.moduleUnload = FAKE_DESTROY("cuModuleUnload", "module");
  api.moduleGetFunction = [](CUfunction *function, CUmodule module, const char *symbol) FAKE(
      "cuModuleGetFunction",
      return gpu.findFunction(reinterpret_cast<void **>(function), module, symbol));
  api.launchKernel = [](CUfunction function, unsigned x, unsigned y, unsigned z, unsigned width,
                        unsigned height, unsigned depth, unsigned, CUstream, void **parameters,
                        void **) FAKE("cuLaunchKernel",
      gpu.launch(gpu.nodeOf(function, {x, y, z}, {width, height, depth}, parameters)));
  api.graphCreate = [](CUgraph *graph, unsigned) FAKE("cuGraphCreate", gpu.create("graph", graph));
  api.graphDestroy = FAKE_DESTROY("cuGraphDestroy", "graph");
  api.graphAddKernelNode = [](CUgraphNode *added, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS_v2 *node) FAKE(
      "cuGraphAddKernelNode",
      *added = static_cast<CUgraphNode>(gpu.addNode(
          graph,
          gpu.nodeOf(node->func, {node->gridDimX, node->gridDimY, node->gridDimZ},
                     {node->blockDimX, node->blockDimY, node->blockDimZ}, node->kernelParams),
          std::vector<void *>(after, after + count))));
  api.graphInstantiateWithFlags = [](CUgraphExec *executable, CUgraph graph, unsigned long long)
      FAKE("cuGraphInstantiateWithFlags",
           *executable = static_cast<CUgraphExec>(gpu.instantiate(graph)));
  api.graphUpload = [](CUgraphExec, CUstream) FAKE("cuGraphUpload", return Success);
  api.graphLaunch = [](CUgraphExec executable, CUstream) FAKE("cuGraphLaunch",
      gpu.launchGraph(executable));
  api.graphExecDestroy = FAKE_DESTROY("cuGraphExecDestroy", "executable");
}
// clang-format on

} // namespace

std::unique_ptr<GpuDriver> fakeCudaDriver() {
  CudaApi api;
  addDevices(api);
  addMemory(api);
  addKernels(api);
  return makeCudaDriver(api);
}

} // namespace ingot::test
