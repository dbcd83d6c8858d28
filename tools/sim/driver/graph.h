#pragma once

#include "tools/sim/driver/handle_table.h"
#include "tools/sim/machine/machine.h"

#include <functional>
#include <random>
#include <vector>

namespace ingot::sim {

/// A launch with its own copy of the arguments.
struct KernelCall {
  Handle module;
  const Kernel *kernel; ///< Lives as long as `module`.
  int device;
  Dim3 grid;
  Dim3 block;
  std::vector<DeviceAddress> arguments;
};

/// Kernel calls, and which must finish before which. Not thread-safe.
class Graph {
public:
  /// Returns the node's index. Dependencies are indices of earlier nodes.
  size_t add(KernelCall call, std::span<const size_t> dependencies);

  const std::vector<KernelCall> &calls() const { return calls_; }

  /// Runs every node, in a random order that respects the edges. Each is told which finished
  /// operations, `outside` included, nothing orders before it.
  std::vector<Operation>
  run(std::mt19937_64 &random, Unordered outside,
      const std::function<Operation(const KernelCall &, Unordered)> &launch) const;

private:
  struct Edges {
    size_t dependencies;
    std::vector<size_t> dependents;
    std::vector<bool> ancestors; ///< By index, of the earlier nodes.
  };

  std::vector<KernelCall> calls_;
  std::vector<Edges> edges_;
};

} // namespace ingot::sim
