#include "compiler/packing/synthetic.h"

#include "kernels/common/layout.h"

#include <cmath>

namespace ingot::packing {
namespace {

using Kind = llm::Encoding::Kind;

fb::FillKind fillOf(mlir::Type floats) {
  if (floats.isF32())
    return fb::FillKind::F32;
  return floats.isF16() ? fb::FillKind::F16 : fb::FillKind::BF16;
}

/// About how large the value of a random code is, before its scale.
float typicalValue(const llm::Encoding &encoding) {
  if (encoding.kind == Kind::Table)
    return 1;
  // A random zero is any byte.
  return encoding.kind == Kind::Float8 || encoding.hasZeros
             ? 128
             : static_cast<float>(encoding.middleCode());
}

} // namespace

std::vector<std::unique_ptr<fb::FillT>> syntheticFills(llm::WeightOp weight,
                                                       const kernels::Target &target) {
  std::vector<std::unique_ptr<fb::FillT>> fills;
  auto add = [&](fb::FillKind kind, int64_t bytes, float spread = 0) {
    if (bytes == 0)
      return;
    fb::FillT &fill = *fills.emplace_back(std::make_unique<fb::FillT>());
    fill.kind = kind;
    fill.size_bytes = bytes;
    fill.spread = spread;
  };
  const mlir::RankedTensorType type = weight.getType();
  if (type.getRank() == 1) {
    const int64_t size = type.getDimSize(0);
    if (llm::isColumns(type))
      add(fb::FillKind::Indices, kernels::vectorBytes(size), static_cast<float>(size));
    else
      add(fb::FillKind::F32, kernels::vectorBytes(size), 1);
    return fills;
  }

  const kernels::MatrixLayout layout = target.matrixLayout(type);
  const llm::Encoding &encoding = layout.encoding;
  const float spread = 1 / std::sqrt(static_cast<float>(type.getDimSize(1)));
  if (encoding.kind == Kind::Float) {
    add(fillOf(encoding.storage), layout.tablesOffset, spread);
  } else if (encoding.group != 0) {
    add(fb::FillKind::RandomBytes, layout.codeBytes);
    add(fillOf(encoding.scale), layout.zerosOffset - layout.codeBytes,
        spread / typicalValue(encoding));
    add(fb::FillKind::RandomBytes, layout.runBytes - layout.zerosOffset);
  } else {
    add(fb::FillKind::RandomBytes, layout.tablesOffset);
    add(fb::FillKind::F32, layout.startsOffset - layout.tablesOffset, spread);
    add(fb::FillKind::Indices, layout.bytes(weight.countAddends()) - layout.startsOffset);
  }
  return fills;
}

} // namespace ingot::packing
