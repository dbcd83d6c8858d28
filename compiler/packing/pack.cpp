#include "compiler/packing/pack.h"

#include "compiler/packing/encode.h"
#include "compiler/packing/recipe.h"

#include <mlir/IR/Threading.h>

#include <cfloat>
#include <cmath>

namespace ingot::packing {
namespace {

constexpr int64_t kBatchBytes = int64_t{16} << 20;

void refuseOutlier(const Recipe &recipe, int64_t panel, Outlier outlier, std::string_view remedy) {
  recipe.refuseValue(panel * kPanel + outlier.column, outlier.value,
                     std::isfinite(outlier.value) ? remedy : "so the checkpoint is damaged");
}

void packVector(const Recipe &recipe, int64_t size, const ByteSink &sink) {
  Block<float> block;
  for (int64_t panel = 0; panel * kPanel < size; ++panel) {
    recipe.read(panel, 0, block);
    if (const std::optional<Outlier> outlier = findOutlier(block, FLT_MAX))
      refuseOutlier(recipe, panel, *outlier, {});
    sink({reinterpret_cast<const uint8_t *>(block.data()), sizeof block[0]});
  }
}

/// Stops at the first value that is out of range.
std::optional<Outlier> packPanel(const Recipe &recipe, const kernels::Target &target,
                                 const kernels::MatrixLayout &layout, int64_t panel,
                                 uint8_t *bytes) {
  const float largest = rangeOf(layout).largest;
  Block<float> block;
  for (int64_t group = 0; group < layout.groups; ++group) {
    recipe.read(panel, group, block);
    if (const std::optional<Outlier> outlier = findOutlier(block, largest))
      return outlier;
    encodeGroup(block, target, layout, group, bytes);
  }
  return std::nullopt;
}

} // namespace

void packWeight(llm::WeightOp weight, const kernels::Target &target, const Checkpoint &checkpoint,
                const spec::Model & /*model*/, const ByteSink &sink) {
  const Recipe recipe(weight, checkpoint);
  if (weight.getType().getRank() == 1) {
    packVector(recipe, weight.getType().getDimSize(0), sink);
    return;
  }
  const kernels::MatrixLayout layout = target.matrixLayout(weight.getType());
  const int64_t batch = ceilDiv(kBatchBytes, layout.panelBytes);
  std::vector<uint8_t> bytes;
  for (int64_t first = 0; first < layout.panels; first += batch) {
    const int64_t count = std::min(batch, layout.panels - first);
    bytes.resize(count * layout.panelBytes);
    // An exception must not cross MLIR's thread pool, so findings come back as values.
    std::vector<std::optional<Outlier>> outliers(count);
    mlir::parallelFor(weight.getContext(), 0, count, [&](int64_t i) {
      outliers[i] =
          packPanel(recipe, target, layout, first + i, bytes.data() + i * layout.panelBytes);
    });
    for (int64_t i = 0; i < count; ++i)
      if (outliers[i])
        refuseOutlier(recipe, first + i, *outliers[i], rangeOf(layout).remedy);
    sink(bytes);
  }
}

} // namespace ingot::packing
