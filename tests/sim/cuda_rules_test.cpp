// The rules that both stand-ins share, through CUDA's API.

#include "tests/sim/cuda_client.h"

#include <bit>
#include <cmath>
#include <optional>
#include <thread>

namespace ingot::test {
namespace {

const std::string kTwoDevices = std::string(kCuda) + " --devices 2";

TEST(Contexts, CallsNeedInit) {
  expectFinding(kCuda, "cuDeviceGetCount: the driver is not initialised", [](bool wrong) {
    if (!wrong)
      cuInit(0);
    int count = 0;
    EXPECT_EQ(cuDeviceGetCount(&count), failsIf(wrong, CUDA_ERROR_NOT_INITIALIZED));
  });
}

TEST(Contexts, EachThreadNeedsItsOwnCurrentContext) {
  expectFinding(kCuda, "cuLaunchKernel: this thread has no current context", [](bool wrong) {
    const CudaClient gpu;
    std::thread([&] {
      if (!wrong)
        cuCtxSetCurrent(gpu.context);
      EXPECT_EQ(gpu.launch(gpu.b, gpu.a, gpu.stream), failsIf(wrong, CUDA_ERROR_INVALID_CONTEXT));
    }).join();
  });
}

TEST(Contexts, AReleasedContextIsGone) {
  expectFinding(
      kCuda, "cuMemGetInfo: the context of device 0 was already released", [](bool wrong) {
        std::optional<CudaClient> gpu(std::in_place);
        if (wrong)
          gpu.reset();
        size_t free = 0, total = 0;
        EXPECT_EQ(cuMemGetInfo(&free, &total), failsIf(wrong, CUDA_ERROR_CONTEXT_IS_DESTROYED));
      });
}

TEST(Contexts, AStreamBelongsToItsDevice) {
  expectFinding(
      kTwoDevices, ".*stream belongs to device 0, but device 1 is current", [](bool wrong) {
        const CudaClient gpu;
        CUcontext second = nullptr;
        cuDevicePrimaryCtxRetain(&second, 1);
        cuCtxSetCurrent(wrong ? second : gpu.context);
        EXPECT_EQ(cuStreamSynchronize(gpu.stream), failsIf(wrong, CUDA_ERROR_INVALID_HANDLE));
        cuDevicePrimaryCtxRelease(1);
      });
}

TEST(Contexts, MemoryBelongsToItsDevice) {
  expectFinding(kTwoDevices, "cuMemFree: .* an allocation of device 1", [](bool wrong) {
    const CudaClient gpu;
    CUcontext second = nullptr;
    cuDevicePrimaryCtxRetain(&second, 1);
    cuCtxSetCurrent(second);
    CUdeviceptr own = 0;
    cuMemAlloc(&own, kBufferBytes);
    EXPECT_EQ(cuMemFree(wrong ? gpu.a : own), failsIf(wrong, CUDA_ERROR_INVALID_VALUE));
    cuDevicePrimaryCtxRelease(1);
  });
}

TEST(Handles, ADestroyedOneStaysDead) {
  expectFinding(kCuda, "cuEventRecord: the event was already destroyed", [](bool wrong) {
    const CudaClient gpu;
    CUevent first = nullptr, second = nullptr;
    cuEventCreate(&first, 0);
    cuEventDestroy(first);
    cuEventCreate(&second, 0);
    EXPECT_EQ(cuEventRecord(wrong ? first : second, gpu.stream),
              failsIf(wrong, CUDA_ERROR_INVALID_HANDLE));
    cuEventDestroy(second);
  });
}

TEST(Handles, KindsDoNotMix) {
  expectFinding(kCuda, "cuLaunchKernel: .* is not the handle of any stream", [](bool wrong) {
    const CudaClient gpu;
    EXPECT_EQ(gpu.launch(gpu.b, gpu.a, wrong ? reinterpret_cast<CUstream>(gpu.module) : gpu.stream),
              failsIf(wrong, CUDA_ERROR_INVALID_HANDLE));
  });
}

TEST(Handles, AContextMustBeEmptyWhenReleased) {
  expectFinding(kCuda,
                "cuDevicePrimaryCtxRelease: leaked on device 0: 1 device allocation, 1 event, "
                "1 graph",
                [](bool wrong) {
                  const CudaClient gpu;
                  CUdeviceptr memory = 0;
                  CUevent event = nullptr;
                  CUgraph graph = nullptr;
                  cuMemAlloc(&memory, 1);
                  cuEventCreate(&event, 0);
                  cuGraphCreate(&graph, 0);
                  if (wrong)
                    return;
                  cuMemFree(memory);
                  cuEventDestroy(event);
                  cuGraphDestroy(graph);
                });
}

TEST(Handles, NoneMayBeLeftAtExit) {
  expectFinding(kCuda,
                "at exit: leaked on device 0: 3 device allocations, 1 pinned buffer, 1 stream, "
                "1 module, 1 context reference",
                [](bool wrong) {
                  // Made before the driver's first call, so destroyed after the driver's statics.
                  static std::unique_ptr<CudaClient> gpu;
                  gpu = std::make_unique<CudaClient>();
                  if (wrong)
                    std::ignore = gpu.release();
                });
}

TEST(Memory, IsFreedOnce) {
  expectFinding(kCuda, "cuMemFree: .* was already freed", [](bool wrong) {
    const CudaClient gpu;
    CUdeviceptr first = 0, second = 0;
    cuMemAlloc(&first, 16);
    cuMemFree(first);
    cuMemAlloc(&second, 16);
    EXPECT_EQ(cuMemFree(wrong ? first : second), failsIf(wrong, CUDA_ERROR_INVALID_VALUE));
  });
}

TEST(Memory, OutlivesTheKernelsThatUseIt) {
  expectFinding(kCuda, "cuMemFree: a queued launch of increment still uses", [](bool wrong) {
    const CudaClient gpu;
    CUdeviceptr out = 0;
    cuMemAlloc(&out, 2 * kBufferBytes);
    gpu.launch(out + kBufferBytes, gpu.a, gpu.stream);
    if (!wrong)
      cuStreamSynchronize(gpu.stream);
    cuMemFree(out);
  });
}

TEST(Memory, PinnedOutlivesItsCopies) {
  expectFinding(kCuda, "cuMemFreeHost: a queued download still uses", [](bool wrong) {
    const CudaClient gpu;
    void *host = nullptr;
    cuMemHostAlloc(&host, kBufferBytes, 0);
    cuMemcpyDtoHAsync(host, gpu.a, kBufferBytes, gpu.stream);
    if (!wrong)
      cuStreamSynchronize(gpu.stream);
    cuMemFreeHost(host);
  });
}

TEST(Copies, NeedPinnedMemory) {
  expectFinding(kCuda, "cuMemcpyHtoDAsync: .* is not pinned", [](bool wrong) {
    const CudaClient gpu;
    const std::vector<float> pageable(kThreads);
    cuMemcpyHtoDAsync(gpu.b, wrong ? pageable.data() : gpu.pinned, kBufferBytes, gpu.stream);
  });
}

TEST(Copies, StayWithinThePinnedBuffer) {
  expectFinding(kCuda, "cuMemcpyDtoHAsync: 256 bytes at offset 4 overrun", [](bool wrong) {
    const CudaClient gpu;
    cuMemcpyDtoHAsync(gpu.pinned + (wrong ? 1 : 0), gpu.a, kBufferBytes, gpu.stream);
  });
}

TEST(Copies, StayWithinTheAllocation) {
  expectFinding(kCuda, "cuMemcpyHtoDAsync: .* out of bounds", [](bool wrong) {
    const CudaClient gpu;
    EXPECT_EQ(cuMemcpyHtoDAsync(gpu.b + (wrong ? 1 : 0), gpu.pinned, kBufferBytes, gpu.stream),
              failsIf(wrong, CUDA_ERROR_INVALID_VALUE));
  });
}

TEST(Copies, ASourceIsLeftAloneUntilItsEvent) {
  expectFinding(kCuda, ".*source of an upload of 256 bytes changed before its wait",
                [](bool wrong) {
                  const CudaClient gpu;
                  CUevent copied = nullptr;
                  cuEventCreate(&copied, 0);
                  if (wrong)
                    cuEventRecord(copied, gpu.stream);
                  cuMemcpyHtoDAsync(gpu.b, gpu.pinned, kBufferBytes, gpu.stream);
                  if (!wrong)
                    cuEventRecord(copied, gpu.stream);
                  cuEventSynchronize(copied);
                  gpu.pinned[0] = 5;
                  cuEventDestroy(copied);
                });
}

TEST(Copies, ADownloadArrivesOnlyAtItsWait) {
  expectClean(kCuda, [] {
    const CudaClient gpu;
    cuMemcpyDtoHAsync(gpu.pinned, gpu.a, kBufferBytes, gpu.stream);
    EXPECT_TRUE(std::isnan(gpu.pinned[0]));
    cuStreamSynchronize(nullptr); // The default stream does not wait for a non-blocking one.
    EXPECT_TRUE(std::isnan(gpu.pinned[0]));
    cuStreamSynchronize(gpu.stream);
    EXPECT_EQ(gpu.pinned[0], 1);
  });
}

TEST(Copies, OneBufferMayGoUpAndDownInOneStream) {
  expectClean(kCuda, [] {
    const CudaClient gpu;
    for (int round = 0; round < 3; ++round) {
      cuMemcpyHtoDAsync(gpu.a, gpu.pinned, kBufferBytes, gpu.stream);
      gpu.launch(gpu.b, gpu.a, gpu.stream);
      cuMemcpyDtoHAsync(gpu.pinned, gpu.b, kBufferBytes, gpu.stream);
    }
    EXPECT_EQ(gpu.read(gpu.b), 4);
  });
}

TEST(Streams, TheDefaultOneAndBlockingOnesWaitForEachOther) {
  expectClean(kCuda, [] {
    const CudaClient gpu;
    CUstream blocking = nullptr;
    cuStreamCreate(&blocking, CU_STREAM_DEFAULT);
    gpu.launch(gpu.b, gpu.a, blocking);
    gpu.launch(gpu.c, gpu.b, nullptr);
    gpu.launch(gpu.a, gpu.c, blocking);
    cuStreamSynchronize(blocking);
    EXPECT_EQ(gpu.read(gpu.a), 4);
    cuStreamDestroy(blocking);
  });
}

TEST(Streams, OthersAreOrderedOnlyByEvents) {
  expectFinding(kCuda, "cuStreamSynchronize: .*increment.*order", [](bool wrong) {
    const CudaClient gpu;
    CUstream other = nullptr;
    CUevent written = nullptr;
    cuStreamCreate(&other, CU_STREAM_NON_BLOCKING);
    cuEventCreate(&written, 0);
    gpu.launch(gpu.b, gpu.a, other);
    cuEventRecord(written, other);
    if (!wrong)
      cuStreamWaitEvent(gpu.stream, written, 0);
    gpu.launch(gpu.c, gpu.b, gpu.stream);
    cuStreamSynchronize(other);
    EXPECT_EQ(cuStreamSynchronize(gpu.stream), failsIf(wrong, CUDA_ERROR_LAUNCH_FAILED));
    cuEventDestroy(written);
    cuStreamDestroy(other);
  });
}

TEST(Launches, AFaultComesAtTheWaitAndSticks) {
  expectFinding(kCuda, "cuStreamSynchronize: .*increment.*out of bounds", [](bool wrong) {
    const CudaClient gpu;
    EXPECT_EQ(gpu.launch(gpu.b + (wrong ? 4 : 0), gpu.a, gpu.stream), CUDA_SUCCESS);
    EXPECT_EQ(cuStreamSynchronize(gpu.stream), failsIf(wrong, CUDA_ERROR_ILLEGAL_ADDRESS));
    EXPECT_EQ(gpu.launch(gpu.b, gpu.a, gpu.stream), failsIf(wrong, CUDA_ERROR_ILLEGAL_ADDRESS));
  });
}

TEST(Launches, TakeNoHostPointer) {
  expectFinding(kCuda, "cuLaunchKernel: .*host", [](bool wrong) {
    const CudaClient gpu;
    gpu.launch(gpu.b, wrong ? reinterpret_cast<CUdeviceptr>(gpu.pinned) : gpu.a, gpu.stream);
  });
}

TEST(Launches, TakePointersToTheirArguments) {
  expectFinding(kCuda, ".*increment has 2 parameters, but entry 1 of the list", [](bool wrong) {
    CudaClient gpu;
    void *parameters[] = {&gpu.b, wrong ? std::bit_cast<void *>(gpu.a) : &gpu.a};
    EXPECT_EQ(
        cuLaunchKernel(gpu.increment, 1, 1, 1, kThreads, 1, 1, 0, gpu.stream, parameters, nullptr),
        failsIf(wrong, CUDA_ERROR_INVALID_VALUE));
  });
}

TEST(Launches, KeepToTheGridsLimits) {
  expectFinding(kCuda, "cuLaunchKernel: .*65536", [](bool wrong) {
    CudaClient gpu;
    void *parameters[] = {&gpu.b, &gpu.a};
    EXPECT_EQ(cuLaunchKernel(gpu.increment, 1, wrong ? 65536 : 1, 1, kThreads, 1, 1, 0, gpu.stream,
                             parameters, nullptr),
              failsIf(wrong, CUDA_ERROR_INVALID_VALUE));
  });
}

TEST(Launches, FinishBeforeTheirModuleGoes) {
  expectFinding(kCuda, "cuModuleUnload: a queued launch of increment still uses", [](bool wrong) {
    CudaClient gpu;
    gpu.launch(gpu.b, gpu.a, gpu.stream);
    if (!wrong)
      cuStreamSynchronize(gpu.stream);
    cuModuleUnload(gpu.module);
    cuModuleLoadDataEx(&gpu.module, ptxImage().data(), 0, nullptr, nullptr);
  });
}

TEST(Graphs, CopyTheirArgumentsAndFollowEdgesTransitively) {
  expectClean(kCuda, [] {
    const CudaClient gpu;
    CUgraph graph = nullptr;
    CUgraphNode first = nullptr, second = nullptr, third = nullptr;
    cuGraphCreate(&graph, 0);
    gpu.addNode(first, graph, gpu.b, gpu.a);
    gpu.addNode(second, graph, gpu.c, gpu.b, {first});
    gpu.addNode(third, graph, gpu.b, gpu.c, {second});
    EXPECT_EQ(gpu.runAndDestroy(graph), CUDA_SUCCESS);
    EXPECT_EQ(gpu.read(gpu.b), 4);
  });
}

TEST(Graphs, AMissingEdgeIsARace) {
  expectFinding(kCuda, "cuStreamSynchronize: .*increment.*order", [](bool wrong) {
    const CudaClient gpu;
    CUgraph graph = nullptr;
    CUgraphNode first = nullptr, second = nullptr;
    cuGraphCreate(&graph, 0);
    gpu.addNode(first, graph, gpu.b, gpu.a);
    gpu.addNode(second, graph, gpu.b, gpu.a,
                wrong ? std::vector<CUgraphNode>{} : std::vector{first});
    gpu.runAndDestroy(graph);
  });
}

TEST(Graphs, DependOnlyOnTheirOwnNodes) {
  expectFinding(kCuda, "cuGraphAddKernelNode: a dependency is a node of another", [](bool wrong) {
    const CudaClient gpu;
    CUgraph graph = nullptr, other = nullptr;
    CUgraphNode first = nullptr, second = nullptr;
    cuGraphCreate(&graph, 0);
    cuGraphCreate(&other, 0);
    gpu.addNode(first, wrong ? other : graph, gpu.b, gpu.a);
    EXPECT_EQ(gpu.addNode(second, graph, gpu.c, gpu.b, {first}),
              failsIf(wrong, CUDA_ERROR_INVALID_VALUE));
    cuGraphDestroy(graph);
    cuGraphDestroy(other);
  });
}

TEST(Graphs, ListADependencyOnce) {
  expectFinding(kCuda, "cuGraphAddKernelNode: node 0 is listed twice", [](bool wrong) {
    const CudaClient gpu;
    CUgraph graph = nullptr;
    CUgraphNode first = nullptr, second = nullptr;
    cuGraphCreate(&graph, 0);
    gpu.addNode(first, graph, gpu.b, gpu.a);
    gpu.addNode(second, graph, gpu.c, gpu.b, std::vector(wrong ? 2 : 1, first));
    cuGraphDestroy(graph);
  });
}

TEST(Graphs, NeedTheirModule) {
  expectFinding(kCuda, "cuGraphLaunch: the module was already destroyed", [](bool wrong) {
    const CudaClient gpu;
    CUgraph graph = nullptr;
    CUgraphNode node = nullptr;
    CUgraphExec executable = nullptr;
    cuGraphCreate(&graph, 0);
    gpu.addNode(node, graph, gpu.b, gpu.a);
    cuGraphInstantiateWithFlags(&executable, graph, 0);
    if (wrong)
      cuModuleUnload(gpu.module);
    cuGraphLaunch(executable, gpu.stream);
    cuGraphExecDestroy(executable);
    cuGraphDestroy(graph);
  });
}

} // namespace
} // namespace ingot::test
