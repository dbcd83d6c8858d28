#include "compiler/packing/synthetic.h"

#include "kernels/common/layout.h"

#include <cmath>

namespace ingot::packing {

std::vector<std::unique_ptr<fb::FillT>> syntheticFills(mlir::RankedTensorType type,
                                                       const kernels::Target &target) {
  std::vector<std::unique_ptr<fb::FillT>> fills;
  auto add = [&](fb::FillKind kind, int64_t bytes, float center, float spread) {
    fb::FillT &fill = *fills.emplace_back(std::make_unique<fb::FillT>());
    fill.kind = kind;
    fill.size_bytes = bytes;
    fill.center = center;
    fill.spread = spread;
  };
  if (type.getRank() == 1) {
    add(fb::FillKind::F32, kernels::vectorBytes(type.getDimSize(0)), 0, 1);
    return fills;
  }
  const kernels::MatrixLayout layout = target.matrixLayout(type);
  const float spread = 1 / std::sqrt(static_cast<float>(type.getDimSize(1)));
  if (layout.affine) {
    add(fb::FillKind::RandomBytes, layout.codeBytes, 0, 0);
    add(fb::FillKind::F16, layout.runBytes - layout.codeBytes, 0,
        spread / static_cast<float>(layout.affine.getZero()));
  } else if (layout.bits == 32) {
    add(fb::FillKind::F32, layout.bytes(), 0, spread);
  } else {
    add(layout.floatStorage.isF16() ? fb::FillKind::F16 : fb::FillKind::BF16, layout.bytes(), 0,
        spread);
  }
  return fills;
}

} // namespace ingot::packing
