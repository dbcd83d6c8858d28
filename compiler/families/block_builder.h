#pragma once

#include "compiler/families/rope.h"
#include "compiler/families/tensor_binder.h"

namespace ingot::family {

/// Applies the blocks of a description, in one layer or outside the layers. Not thread-safe.
class BlockBuilder {
public:
  /// What all layers have in common. It must outlive the builder.
  struct Shared {
    TensorBinder &tensors;
    RopeBuilder &ropes;
    int64_t width;
  };

  BlockBuilder(const Shared &model, Scope scope, std::string modulePrefix)
      : model_(model), scope_(std::move(scope)), modulePrefix_(std::move(modulePrefix)) {}

  spec::Layer layer(const std::vector<Residual> &residuals);
  spec::Norm norm(const Norm &norm, int64_t width);
  std::optional<spec::Slice> bias(const std::string &module, const Formula &present, int64_t size);

private:
  std::optional<spec::Norm> optionalNorm(const std::optional<OptionalNorm> &candidate,
                                         int64_t width);
  std::optional<spec::Norm> headNorm(const std::optional<OptionalNorm> &candidate, int64_t heads,
                                     int64_t headSize);
  spec::Residual residual(const Residual &residual);
  spec::Attention block(const Attention &attention);
  spec::FeedForward block(const FeedForward &feedForward);
  /// A linear for each width: from a projection of its own, or cut in order from the only one.
  std::vector<spec::Linear> inputs(const std::vector<Projection> &projections,
                                   const std::vector<int64_t> &widths);
  spec::Linear linear(const Projection &projection, int64_t outputs, int64_t inputs);

  Shared model_;
  Scope scope_;
  std::string modulePrefix_;
};

} // namespace ingot::family
