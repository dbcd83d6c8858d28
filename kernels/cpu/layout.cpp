#include "kernels/cpu/layout.h"

using namespace mlir;

namespace ingot::kernels::cpu {

MatrixLayout::MatrixLayout(RankedTensorType type)
    : panels(ceilDiv(type.getDimSize(0), kPanel)), groups(ceilDiv(type.getDimSize(1), kGroup)),
      affine(dyn_cast<llm::AffineEncodingAttr>(type.getEncoding())) {
  if (!affine)
    floatStorage = cast<llm::FloatEncodingAttr>(type.getEncoding()).getStorage();
  bits = affine ? affine.getBits() : floatStorage.getIntOrFloatBitWidth();
  codeBytes = kGroup * kPanel * bits / 8;
  groupBytes = codeBytes + (affine ? kPanel * 2 : 0);
}

int64_t weightBytes(RankedTensorType type) {
  return type.getRank() == 1 ? rowStride(type.getDimSize(0)) * 4 : MatrixLayout(type).bytes();
}

KvLayout::KvLayout(llm::KvType type, int64_t pageTokens)
    : pageTokens(pageTokens), elementBytes(type.getStorage().getIntOrFloatBitWidth() / 8),
      paddedHead(roundUp(type.getHeadSize(), kChunk)), values(paddedHead * kStrip),
      strip(2 * values), head(pageTokens / kStrip * strip), page(type.getHeads() * head) {}

} // namespace ingot::kernels::cpu
