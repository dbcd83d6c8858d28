#include "runtime/device/gpu/launcher.h"

#include <algorithm>

namespace ingot {

Launcher::Launcher(GpuContext &context, const fb::Program &program, const KernelModule &module,
                   const DeviceMemory &memory, bool eager)
    : context_(context), program_(program), module_(module) {
  const DeviceAddress counts =
      memory.stepBuffer() + findInput(program, fb::InputKind::Counts)->offset_bytes();
  for (const fb::Dispatch *dispatch : list(program.dispatches())) {
    firstParameters_.push_back(arguments_.size());
    for (const fb::Binding *binding : list(dispatch->bindings()))
      arguments_.push_back(memory.address(*binding));
    arguments_.push_back(counts);
  }
  for (DeviceAddress &argument : arguments_)
    parameters_.push_back(&argument);

  if (!eager)
    for (uint32_t bucket = 0; bucket < program.buckets()->size(); ++bucket)
      graphs_.push_back(buildGraph(bucket));
}

void Launcher::launch(int32_t tokens) {
  const uint32_t bucket = bucketFor(tokens);
  if (!graphs_.empty()) {
    context_.launchGraph(graphs_[bucket].executable);
    return;
  }
  for (uint32_t dispatch = 0; dispatch < firstParameters_.size(); ++dispatch)
    launchAndWait(bucket, dispatch);
}

StepTimes Launcher::launchTimed(int32_t tokens) {
  const uint32_t bucket = bucketFor(tokens);
  StepTimes times;
  times.dispatches.reserve(firstParameters_.size());
  for (uint32_t dispatch = 0; dispatch < firstParameters_.size(); ++dispatch)
    times.measure(dispatch, [&] { launchAndWait(bucket, dispatch); });
  return times;
}

uint32_t Launcher::bucketFor(int32_t tokens) const {
  uint32_t bucket = 0;
  while (std::cmp_less(program_.buckets()->Get(bucket)->max_tokens(), tokens))
    ++bucket;
  return bucket;
}

void Launcher::launchAndWait(uint32_t bucket, uint32_t dispatch) {
  try {
    context_.launch(launchOf(bucket, dispatch));
    context_.synchronize();
  } catch (const Error &error) {
    failIn(bucket, dispatch, error);
  }
}

KernelLaunch Launcher::launchOf(uint32_t bucket, uint32_t dispatch) {
  const uint32_t kernel = program_.dispatches()->Get(dispatch)->kernel();
  const fb::Launch &grid = *program_.buckets()->Get(bucket)->launches()->Get(kernel);
  return {.function = module_.function(bucket, kernel),
          .blocksX = grid.blocks_x(),
          .blocksY = grid.blocks_y(),
          .threads = grid.threads(),
          .parameters = &parameters_[firstParameters_[dispatch]]};
}

Launcher::Graph Launcher::buildGraph(uint32_t bucket) {
  GpuContext::Handle graph = context_.createGraph();
  std::vector<void *> nodes;
  for (uint32_t dispatch = 0; dispatch < firstParameters_.size(); ++dispatch) {
    std::vector<void *> after;
    for (const uint32_t earlier : list(program_.dispatches()->Get(dispatch)->after()))
      if (std::find(after.begin(), after.end(), nodes[earlier]) == after.end())
        after.push_back(nodes[earlier]);
    try {
      nodes.push_back(context_.addNode(graph, launchOf(bucket, dispatch), after));
    } catch (const Error &error) {
      failIn(bucket, dispatch, error);
    }
  }
  GpuContext::Handle executable = context_.instantiate(graph);
  return {std::move(graph), std::move(executable)};
}

void Launcher::failIn(uint32_t bucket, uint32_t dispatch, const Error &cause) const {
  const uint32_t kernel = program_.dispatches()->Get(dispatch)->kernel();
  fail(cause.kind(), "kernel {} (dispatch {}): {}",
       view(program_.buckets()->Get(bucket)->launches()->Get(kernel)->symbol()), dispatch,
       cause.what());
}

} // namespace ingot
