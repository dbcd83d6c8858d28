#include "tests/sim/cuda_client.h"

#include <algorithm>

namespace ingot::test {

std::string ptxImage(const std::string &version, const std::string &target) {
  return withIr(fmt::format(".version {}\n.target {}\n", version, target) + '\0',
                incrementIr(target.substr(0, target.find('a'))));
}

CudaClient::CudaClient() {
  EXPECT_EQ(cuInit(0), CUDA_SUCCESS);
  EXPECT_EQ(cuDevicePrimaryCtxRetain(&context, 0), CUDA_SUCCESS);
  EXPECT_EQ(cuCtxSetCurrent(context), CUDA_SUCCESS);
  EXPECT_EQ(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
  EXPECT_EQ(cuModuleLoadDataEx(&module, ptxImage().data(), 0, nullptr, nullptr), CUDA_SUCCESS);
  EXPECT_EQ(cuModuleGetFunction(&increment, module, "increment"), CUDA_SUCCESS);
  for (CUdeviceptr *buffer : {&a, &b, &c})
    EXPECT_EQ(cuMemAlloc(buffer, kBufferBytes), CUDA_SUCCESS);
  EXPECT_EQ(cuMemHostAlloc(reinterpret_cast<void **>(&pinned), kBufferBytes, 0), CUDA_SUCCESS);
  std::fill_n(pinned, kThreads, 1.0F);
  EXPECT_EQ(cuMemcpyHtoDAsync(a, pinned, kBufferBytes, stream), CUDA_SUCCESS);
  EXPECT_EQ(cuStreamSynchronize(stream), CUDA_SUCCESS);
}

/// After a finding these return the sticky error, so ingot-sim alone judges them.
CudaClient::~CudaClient() {
  cuCtxSetCurrent(context);
  cuStreamSynchronize(stream);
  cuMemFreeHost(pinned);
  for (const CUdeviceptr buffer : {a, b, c})
    cuMemFree(buffer);
  cuModuleUnload(module);
  cuStreamDestroy(stream);
  cuDevicePrimaryCtxRelease(0);
}

CUresult CudaClient::launch(CUdeviceptr out, CUdeviceptr in, CUstream on) const {
  void *parameters[] = {&out, &in};
  return cuLaunchKernel(increment, 1, 1, 1, kThreads, 1, 1, 0, on, parameters, nullptr);
}

CUresult CudaClient::addNode(CUgraphNode &node, CUgraph graph, CUdeviceptr out, CUdeviceptr in,
                             const std::vector<CUgraphNode> &after) const {
  void *parameters[] = {&out, &in};
  const CUDA_KERNEL_NODE_PARAMS kernel{increment, 1, 1,          1,       kThreads, 1,
                                       1,         0, parameters, nullptr, nullptr,  nullptr};
  const CUresult status = cuGraphAddKernelNode(&node, graph, after.data(), after.size(), &kernel);
  out = in = 0; // The node must have its own copy.
  return status;
}

CUresult CudaClient::runAndDestroy(CUgraph graph) const {
  CUgraphExec executable = nullptr;
  EXPECT_EQ(cuGraphInstantiateWithFlags(&executable, graph, 0), CUDA_SUCCESS);
  EXPECT_EQ(cuGraphDestroy(graph), CUDA_SUCCESS);
  EXPECT_EQ(cuGraphLaunch(executable, stream), CUDA_SUCCESS);
  EXPECT_EQ(cuGraphExecDestroy(executable), CUDA_SUCCESS); // CUDA allows it while in flight.
  return cuStreamSynchronize(stream);
}

float CudaClient::read(CUdeviceptr buffer) const {
  EXPECT_EQ(cuMemcpyDtoHAsync(pinned, buffer, kBufferBytes, stream), CUDA_SUCCESS);
  EXPECT_EQ(cuStreamSynchronize(stream), CUDA_SUCCESS);
  return pinned[kThreads - 1];
}

} // namespace ingot::test
