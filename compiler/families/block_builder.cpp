#include "compiler/families/block_builder.h"

#include "compiler/families/activation_names.h"
#include "compiler/families/size_limits.h"

#include <fmt/core.h>

#include <limits>
#include <numeric>

namespace ingot::family {
namespace {

spec::Slice narrowed(spec::Slice slice, int64_t first, int64_t count) {
  slice.first = first;
  slice.count = count;
  return slice;
}

} // namespace

spec::Layer BlockBuilder::layer(const std::vector<Residual> &residuals) {
  spec::Layer built;
  for (const Residual &candidate : residuals)
    if (scope_.holds(candidate.when))
      built.residuals.push_back(residual(candidate));
  if (built.residuals.empty())
    scope_.refuseValue(residuals.back().when, "that leaves a layer with no residual");
  return built;
}

spec::Norm BlockBuilder::norm(const Norm &norm, int64_t width) {
  spec::Norm built;
  built.kind = norm.kind;
  built.epsilon = scope_.positiveNumber(norm.epsilon);
  built.gain = model_.tensors.vector(modulePrefix_ + norm.module + ".weight", width);
  built.bias = bias(norm.module, norm.bias, width);
  if (scope_.evaluate(norm.gainOffset) != 0)
    built.gainOffset = scope_.positiveNumber(norm.gainOffset);
  return built;
}

std::optional<spec::Slice> BlockBuilder::bias(const std::string &module, const Formula &present,
                                              int64_t size) {
  if (!scope_.holds(present))
    return std::nullopt;
  return model_.tensors.vector(modulePrefix_ + module + ".bias", size);
}

std::optional<spec::Norm> BlockBuilder::optionalNorm(const std::optional<OptionalNorm> &candidate,
                                                     int64_t width) {
  if (!candidate || !scope_.holds(candidate->when))
    return std::nullopt;
  return norm(candidate->norm, width);
}

std::optional<spec::Norm> BlockBuilder::headNorm(const std::optional<OptionalNorm> &candidate,
                                                 int64_t heads, int64_t headSize) {
  return optionalNorm(candidate, candidate && candidate->acrossHeads ? heads * headSize : headSize);
}

spec::Residual BlockBuilder::residual(const Residual &residual) {
  spec::Residual built;
  built.norm = optionalNorm(residual.norm, model_.width);
  for (const Branch &branch : residual.branches)
    if (scope_.holds(branch.when))
      std::visit([&](const auto &kind) { built.branches.emplace_back(block(kind)); }, branch.block);
  if (built.branches.empty())
    scope_.refuseValue(residual.branches.back().when, "that leaves a residual with no branch");
  built.postNorm = optionalNorm(residual.postNorm, model_.width);
  built.multiplier = scope_.positiveNumber(residual.multiplier);
  return built;
}

spec::Attention BlockBuilder::block(const Attention &attention) {
  spec::Attention built;
  built.headSize = scope_.size(attention.headSize, kMaxHeadSize, "the head size");
  built.heads = scope_.size(attention.heads, kMaxWidth / built.headSize,
                            fmt::format("the number of heads of size {}", built.headSize));
  built.kvHeads = scope_.isNull(attention.kvHeads)
                      ? built.heads
                      : scope_.size(attention.kvHeads, kMaxWidth, "the number of KV heads");
  if (built.heads % built.kvHeads != 0)
    scope_.refuseValue(attention.heads, "must be a multiple of the number of KV heads, and " +
                                            scope_.explain(attention.kvHeads));
  built.scale = scope_.positiveNumber(attention.scale);
  built.scoreCap = scope_.positiveNumberOrNone(attention.scoreCap);
  if (!scope_.isNull(attention.window))
    built.window = scope_.size(attention.window, std::numeric_limits<int64_t>::max(), "a window");
  if (attention.rope && scope_.holds(attention.rope->when)) {
    if (built.headSize % 2 != 0)
      scope_.refuseValue(attention.headSize, "RoPE needs an even head size");
    built.rope = model_.ropes.build(*attention.rope, scope_, built.headSize);
  }

  const int64_t queryWidth = built.heads * built.headSize;
  const int64_t kvWidth = built.kvHeads * built.headSize;
  const std::vector<spec::Linear> parts = inputs(attention.inputs, {queryWidth, kvWidth, kvWidth});
  built.query = parts[0];
  built.key = parts[1];
  built.value = parts[2];
  built.queryNorm = headNorm(attention.queryNorm, built.heads, built.headSize);
  built.keyNorm = headNorm(attention.keyNorm, built.kvHeads, built.headSize);
  built.output = linear(attention.output, model_.width, queryWidth);
  return built;
}

spec::FeedForward BlockBuilder::block(const FeedForward &feedForward) {
  spec::FeedForward built;
  built.activation = activationOf(feedForward.activation, scope_);
  const int64_t width = scope_.size(feedForward.width, kMaxWidth, "the feed-forward width");
  const std::vector<spec::Linear> parts =
      inputs(feedForward.inputs, std::vector<int64_t>(feedForward.gated ? 2 : 1, width));
  if (feedForward.gated)
    built.gate = parts.front();
  built.up = parts.back();
  if (feedForward.activationModule)
    built.activationDivisor =
        model_.tensors.divisors(modulePrefix_ + *feedForward.activationModule + ".scales", width);
  built.down = linear(feedForward.down, model_.width, width);
  return built;
}

std::vector<spec::Linear> BlockBuilder::inputs(const std::vector<Projection> &projections,
                                               const std::vector<int64_t> &widths) {
  std::vector<spec::Linear> parts;
  if (projections.size() == widths.size()) {
    for (size_t i = 0; i < widths.size(); ++i)
      parts.push_back(linear(projections[i], widths[i], model_.width));
    return parts;
  }
  const spec::Linear fused =
      linear(projections.front(), std::reduce(widths.begin(), widths.end()), model_.width);
  int64_t first = 0;
  for (const int64_t width : widths) {
    parts.push_back({narrowed(fused.weight, first, width), std::nullopt});
    if (fused.bias)
      parts.back().bias = narrowed(*fused.bias, first, width);
    first += width;
  }
  return parts;
}

spec::Linear BlockBuilder::linear(const Projection &projection, int64_t outputs, int64_t inputs) {
  return {model_.tensors.projection({.module = modulePrefix_ + projection.module,
                                     .outputs = outputs,
                                     .inputs = inputs,
                                     .transposed = projection.transposed}),
          bias(projection.module, projection.bias, outputs)};
}

} // namespace ingot::family
