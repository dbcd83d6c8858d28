#pragma once

#include "tests/sim/simulation.h"

#include <cuda.h>

#include <vector>

namespace ingot::test {

constexpr const char *kCuda = "--gpu cuda:sm_86";

/// What a call gives that should fail only in the wrong twin.
inline CUresult failsIf(bool wrong, CUresult error) { return wrong ? error : CUDA_SUCCESS; }

/// As much of PTX as a stand-in reads, with its IR filed.
std::string ptxImage(const std::string &version = "7.1", const std::string &target = "sm_86");

/// A correct use of the driver, for a test to add its mistake to: a current context, a stream, a
/// kernel, three device buffers and a pinned one. `a` holds 1.0 in every element.
struct CudaClient {
  CudaClient();
  CudaClient(const CudaClient &) = delete;
  CudaClient &operator=(const CudaClient &) = delete;
  ~CudaClient();

  CUresult launch(CUdeviceptr out, CUdeviceptr in, CUstream on) const;
  CUresult addNode(CUgraphNode &node, CUgraph graph, CUdeviceptr out, CUdeviceptr in,
                   const std::vector<CUgraphNode> &after = {}) const;
  /// Instantiates, destroys the graph, launches and waits.
  CUresult runAndDestroy(CUgraph graph) const;
  /// The buffer's last element, once the stream has finished.
  float read(CUdeviceptr buffer) const;

  CUcontext context = nullptr;
  CUstream stream = nullptr;
  CUmodule module = nullptr;
  CUfunction increment = nullptr;
  CUdeviceptr a = 0, b = 0, c = 0;
  float *pinned = nullptr;
};

} // namespace ingot::test
