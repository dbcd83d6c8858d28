// Where the HIP stand-in differs from CUDA's. The rules they share are in cuda_rules_test.cpp.

#include "tests/sim/simulation.h"

#include <dlfcn.h>
#include <elf.h>
#include <hip/hip_runtime_api.h>

#include <array>
#include <cstring>

namespace ingot::test {
namespace {

constexpr const char *kHip = "--gpu hip:gfx90a";

#define EXPECT_HIP(call) EXPECT_EQ(call, hipSuccess)

/// EF_AMDGPU_MACH and the features "any", as LLVM writes them.
constexpr uint32_t kGfx90a = 0x53f;
constexpr uint32_t kGfx942 = 0x54c;

std::string codeObject(uint32_t flags = kGfx90a, uint8_t version = 5) {
  return withIr(elfImage(ET_DYN, EM_AMDGPU, version - 2, 1, flags), incrementIr("gfx90a"));
}

TEST(Hip, RunsGraphsWithNoInitButFreesThemAtOnce) {
  expectFinding(kHip, "hipGraphExecDestroy: a queued graph launch still uses", [](bool wrong) {
    hipStream_t stream = nullptr;
    hipModule_t module = nullptr;
    hipFunction_t increment = nullptr;
    void *buffer = nullptr;
    void *pinned = nullptr;
    EXPECT_HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    EXPECT_HIP(hipModuleLoadData(&module, codeObject().data()));
    EXPECT_HIP(hipModuleGetFunction(&increment, module, "increment"));
    EXPECT_HIP(hipMalloc(&buffer, kBufferBytes));
    EXPECT_HIP(hipHostMalloc(&pinned, kBufferBytes, hipHostMallocDefault));
    std::memset(pinned, 0, kBufferBytes);

    void *parameters[] = {static_cast<void *>(&buffer), static_cast<void *>(&buffer)};
    hipKernelNodeParams kernel{};
    kernel.func = increment;
    kernel.gridDim = dim3(1);
    kernel.blockDim = dim3(kThreads);
    kernel.kernelParams = parameters;
    hipGraph_t graph = nullptr;
    hipGraphNode_t node = nullptr;
    hipGraphExec_t executable = nullptr;
    EXPECT_HIP(hipGraphCreate(&graph, 0));
    EXPECT_HIP(hipGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    EXPECT_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    EXPECT_HIP(hipGraphDestroy(graph));

    EXPECT_HIP(hipMemcpyHtoDAsync(buffer, pinned, kBufferBytes, stream));
    EXPECT_HIP(
        hipModuleLaunchKernel(increment, 1, 1, 1, kThreads, 1, 1, 0, stream, parameters, nullptr));
    EXPECT_HIP(hipGraphLaunch(executable, stream));
    EXPECT_HIP(hipGraphLaunch(executable, stream));
    EXPECT_HIP(hipMemcpyDtoHAsync(pinned, buffer, kBufferBytes, stream));
    if (wrong) {
      EXPECT_NE(hipGraphExecDestroy(executable), hipSuccess);
      return;
    }
    EXPECT_HIP(hipStreamSynchronize(stream));
    EXPECT_EQ(static_cast<float *>(pinned)[kThreads - 1], 3);

    EXPECT_HIP(hipGraphExecDestroy(executable));
    EXPECT_HIP(hipHostFree(pinned));
    EXPECT_HIP(hipFree(buffer));
    EXPECT_HIP(hipModuleUnload(module));
    EXPECT_HIP(hipStreamDestroy(stream));
  });
}

TEST(Hip, FindsLeaksAtExit) {
  expectFinding(kHip, "at exit: leaked on device 0: 1 event", [](bool wrong) {
    hipEvent_t event = nullptr;
    EXPECT_HIP(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    if (!wrong)
      EXPECT_HIP(hipEventDestroy(event));
  });
}

TEST(Hip, AStreamBelongsToItsDevice) {
  expectFinding("--gpu hip:gfx90a --devices 2", ".*belongs to device 1, but device 0",
                [](bool wrong) {
                  hipStream_t stream = nullptr;
                  EXPECT_EQ(hipSetDevice(2), hipErrorInvalidDevice);
                  EXPECT_HIP(hipSetDevice(1));
                  EXPECT_HIP(hipStreamCreateWithFlags(&stream, 0));
                  EXPECT_HIP(hipSetDevice(wrong ? 0 : 1));
                  EXPECT_EQ(hipStreamDestroy(stream), wrong ? hipErrorInvalidHandle : hipSuccess);
                });
}

TEST(Hip, TakesEmptyAllocations) {
  expectClean(kHip, [] {
    void *address = nullptr;
    EXPECT_HIP(hipMalloc(&address, 0));
    EXPECT_HIP(hipFree(address));
  });
}

TEST(Hip, RefusesImagesWithTheErrorOfItsVersion) {
  const auto client = [](int error) {
    hipModule_t module = nullptr;
    EXPECT_EQ(hipModuleLoadData(&module, "not an image"), hipErrorInvalidKernelFile);
    EXPECT_EQ(hipModuleLoadData(&module, codeObject(kGfx90a, 6).data()), error);
    EXPECT_EQ(hipModuleLoadData(&module, codeObject(kGfx942).data()), error);
  };
  for (const auto &[version, error] : {std::pair("6.0", hipErrorSharedObjectInitFailed),
                                       std::pair("6.2", hipErrorNoBinaryForGpu)}) {
    const SimRun run =
        simulate(fmt::format("{} --driver-version {}", kHip, version), error, client);
    EXPECT_EQ(run.status, kFindingStatus);
    EXPECT_THAT(run.output, testing::HasSubstr("client passed"));
    EXPECT_THAT(run.output, testing::HasSubstr("is for gfx942, but the device is gfx90a"));
  }
}

TEST(Hip, DescribesTheDeviceInRocm6sLayout) {
  expectClean("--gpu hip:gfx90a --memory 1MiB", [] {
    // The size of hipDeviceProp_tR0600, and the offsets of totalGlobalMem and gcnArchName.
    std::array<char, 1472> properties{};
    const auto get = reinterpret_cast<hipError_t (*)(void *, int)>(
        ::dlsym(RTLD_DEFAULT, "hipGetDevicePropertiesR0600"));
    EXPECT_HIP(get(properties.data(), 0));
    uint64_t totalBytes = 0;
    std::memcpy(&totalBytes, &properties[288], sizeof totalBytes);
    EXPECT_EQ(totalBytes, 1 << 20);
    EXPECT_STREQ(&properties[1160], "gfx90a:sramecc+:xnack-");
    EXPECT_EQ(get(properties.data(), 1), hipErrorInvalidDevice);
  });
}

} // namespace
} // namespace ingot::test
