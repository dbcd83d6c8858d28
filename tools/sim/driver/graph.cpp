#include "tools/sim/driver/graph.h"

namespace ingot::sim {

size_t Graph::add(KernelCall call, std::span<const size_t> dependencies) {
  const size_t node = calls_.size();
  std::vector<bool> ancestors(node);
  for (const size_t dependency : dependencies) {
    edges_[dependency].dependents.push_back(node);
    ancestors[dependency] = true;
    for (size_t earlier = 0; earlier < dependency; ++earlier)
      if (edges_[dependency].ancestors[earlier])
        ancestors[earlier] = true;
  }
  calls_.push_back(std::move(call));
  edges_.push_back({dependencies.size(), {}, std::move(ancestors)});
  return node;
}

std::vector<Operation>
Graph::run(std::mt19937_64 &random, Unordered outside,
           const std::function<Operation(const KernelCall &, Unordered)> &launch) const {
  std::vector<size_t> waitingFor;
  std::vector<size_t> ready;
  for (size_t node = 0; node < edges_.size(); ++node) {
    waitingFor.push_back(edges_[node].dependencies);
    if (waitingFor.back() == 0)
      ready.push_back(node);
  }

  std::vector<size_t> finished;
  std::vector<Operation> operations(calls_.size());
  while (!ready.empty()) {
    // Not a distribution: those differ between standard libraries, and a seed should not.
    std::swap(ready[random() % ready.size()], ready.back());
    const size_t node = ready.back();
    ready.pop_back();

    std::vector<Operation> unordered(outside.begin(), outside.end());
    for (const size_t other : finished)
      if (other > node || !edges_[node].ancestors[other])
        unordered.push_back(operations[other]);
    operations[node] = launch(calls_[node], unordered);
    finished.push_back(node);

    for (const size_t dependent : edges_[node].dependents)
      if (--waitingFor[dependent] == 0)
        ready.push_back(dependent);
  }
  return operations;
}

} // namespace ingot::sim
