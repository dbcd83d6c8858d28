#include "tools/dump/structure.h"

#include "tools/dump/wording.h"

#include <algorithm>
#include <charconv>

namespace ingot::dump {
namespace {

/// Dozens of layers. It bounds the search.
constexpr uint32_t kLongestPeriod = 512;

/// The one that reaches furthest. With no repetition, its period is 0.
Fold longestFoldAt(std::span<const uint32_t> items, uint32_t first) {
  Fold best{first, 0, first};
  const uint32_t longest = std::min<uint32_t>(kLongestPeriod, (items.size() - first) / 2);
  for (uint32_t period = 1; period <= longest; ++period) {
    uint32_t end = first + period;
    while (end < items.size() && items[end] == items[end - period])
      ++end;
    if (end - first >= 2 * period && end > best.end)
      best = {first, period, end};
  }
  // A last repeat counts if most of it is there.
  if (best.period != 0)
    if (const uint32_t rest = (best.end - first) % best.period; 2 * rest <= best.period)
      best.end -= rest;
  return best;
}

void addFolds(std::span<const uint32_t> items, uint32_t first, std::vector<Fold> &folds) {
  while (first < items.size()) {
    const Fold fold = longestFoldAt(items, first);
    if (fold.period == 0) {
      ++first;
      continue;
    }
    folds.push_back(fold);
    addFolds(items.first(first + fold.period), first, folds);
    first = fold.end;
  }
}

} // namespace

std::vector<uint64_t> dispatchesOfEachKernel(const fb::Program &program) {
  std::vector<uint64_t> uses(list(program.kernels()).size());
  for (const uint32_t kernel : kernelSequence(program))
    ++uses[kernel];
  return uses;
}

std::vector<uint32_t> kernelSequence(const fb::Program &program) {
  std::vector<uint32_t> kernels;
  for (const fb::Dispatch *dispatch : list(program.dispatches()))
    kernels.push_back(dispatch->kernel());
  return kernels;
}

const fb::Kernel &kernelOf(const fb::Program &program, uint32_t dispatch) {
  return *program.kernels()->Get(program.dispatches()->Get(dispatch)->kernel());
}

const fb::Operand *operandOf(const fb::Kernel &kernel, uint32_t binding) {
  return binding < list(kernel.operands()).size() ? kernel.operands()->Get(binding) : nullptr;
}

bool writes(const fb::Program &program, uint32_t dispatch, uint32_t binding) {
  if (const fb::Operand *operand = operandOf(kernelOf(program, dispatch), binding))
    return operand->is_written();
  const fb::Binding &bound = *program.dispatches()->Get(dispatch)->bindings()->Get(binding);
  return bound.space() == fb::Space::Buffer &&
         program.buffers()->Get(bound.index())->first_dispatch() == dispatch;
}

std::vector<std::string> bufferTypes(const fb::Program &program) {
  std::vector<std::string> types(list(program.buffers()).size());
  for (uint32_t dispatch = 0; dispatch < list(program.dispatches()).size(); ++dispatch) {
    const auto &bindings = list(program.dispatches()->Get(dispatch)->bindings());
    for (uint32_t i = 0; i < bindings.size(); ++i)
      if (const fb::Operand *operand = operandOf(kernelOf(program, dispatch), i);
          operand && bindings[i]->space() == fb::Space::Buffer)
        types[bindings[i]->index()] = text(operand->row_type());
  }
  return types;
}

WeightName::WeightName(const fb::Weight &weight) : pattern(text(weight.name())), brief(pattern) {
  for (size_t start = 0, dot = 0; (dot = pattern.find('.', start)) != std::string::npos;
       start = dot + 1) {
    uint32_t number = 0;
    const auto [stop, error] = std::from_chars(&pattern[start], &pattern[dot], number);
    if (error == std::errc() && stop == &pattern[dot]) {
      layer = number;
      brief = pattern.substr(dot + 1);
      pattern.replace(start, dot - start, "*");
      break;
    }
  }
  constexpr std::string_view kNoise = ".weight";
  for (size_t at = 0; (at = brief.find(kNoise)) != std::string::npos;)
    brief.erase(at, kNoise.size());
}

std::vector<std::optional<uint32_t>> layerOfEachDispatch(const fb::Program &program) {
  std::vector<std::optional<uint32_t>> ofWeights;
  for (const fb::Weight *weight : list(program.weights()))
    ofWeights.push_back(WeightName(*weight).layer);

  std::vector<std::optional<uint32_t>> layers;
  std::optional<uint32_t> layer;
  for (const fb::Dispatch *dispatch : list(program.dispatches())) {
    bool hasWeights = false;
    for (const fb::Binding *binding : list(dispatch->bindings())) {
      if (binding->space() != fb::Space::Weight)
        continue;
      const std::optional<uint32_t> named = ofWeights[binding->index()];
      layer = hasWeights ? std::max(layer, named) : named;
      hasWeights = true;
    }
    layers.push_back(layer);
  }
  return layers;
}

std::vector<Fold> findFolds(std::span<const uint32_t> items) {
  std::vector<Fold> folds;
  addFolds(items, 0, folds);
  return folds;
}

} // namespace ingot::dump
