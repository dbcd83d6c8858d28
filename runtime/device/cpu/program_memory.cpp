#include "runtime/device/cpu/program_memory.h"

#include "runtime/device/memory_use.h"
#include "runtime/device/synthetic_weights.h"

namespace ingot {

ProgramMemory::ProgramMemory(const Plan &plan, const fb::Program &program,
                             std::span<const CacheGroupLimits> groups, int threads)
    : program_(program), scratchStride_(scratchBytes(program)),
      arena_(MemoryMap::ofZeros(program.arena_bytes(), "the activation arena")),
      step_(MemoryMap::ofZeros(program.step_bytes(), "the step buffer")),
      scratch_(MemoryMap::ofZeros(scratchStride_ * threads, "the threads' scratch")),
      pool_(MemoryMap::ofZeros(poolBytes(program, groups), "the KV pool")),
      cacheOffsets_(cacheOffsets(program, groups)) {
  if (const auto index = program.weights_segment()) {
    const Bytes stored = plan.segment(*index);
    adviseHugePages(stored);
    // Bindings are untyped. The mapping itself stays read-only.
    weights_ = const_cast<uint8_t *>(stored.data());
  } else {
    syntheticWeights_ = MemoryMap::ofZeros(program.weights_bytes(), "the synthetic weights");
    weights_ = syntheticWeights_.data();
    fillSyntheticWeights(program, weights_);
  }
}

uint8_t *ProgramMemory::address(const fb::Binding &binding) const {
  switch (binding.space()) {
  case fb::Space::Buffer:
    return arena_.data() + program_.buffers()->Get(binding.index())->offset_bytes();
  case fb::Space::Weight:
    return weights_ + program_.weights()->Get(binding.index())->offset_bytes();
  case fb::Space::Input:
    return step_.data() + program_.inputs()->Get(binding.index())->offset_bytes();
  case fb::Space::Cache:
    break;
  }
  return pool_.data() + cacheOffsets_[binding.index()];
}

} // namespace ingot
