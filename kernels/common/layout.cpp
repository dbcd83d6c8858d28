#include "kernels/common/layout.h"

using namespace mlir;

namespace ingot::kernels {

MatrixLayout::MatrixLayout(RankedTensorType type, int64_t runOutputs, int64_t runInputs)
    : affine(dyn_cast<llm::AffineEncodingAttr>(type.getEncoding())),
      panels(ceilDiv(type.getDimSize(0), kPanel)), runs(ceilDiv(type.getDimSize(1), runInputs)),
      groups(runs * runInputs / kGroup) {
  if (!affine)
    floatStorage = cast<llm::FloatEncodingAttr>(type.getEncoding()).getStorage();
  bits = affine ? affine.getBits() : floatStorage.getIntOrFloatBitWidth();
  codeBytes = runOutputs * runInputs * bits / 8;
  runBytes = codeBytes + (affine ? runOutputs * runInputs / kGroup * 2 : 0);
  panelBytes = kPanel / runOutputs * runs * runBytes;
}

KvLayout::KvLayout(llm::KvType type, int64_t pageTokens, llm::CacheField transposed,
                   int64_t headMultiple)
    : transposed(transposed), pageTokens(pageTokens),
      elementBytes(type.getStorage().getIntOrFloatBitWidth() / 8),
      paddedHead(roundUp(type.getHeadSize(), headMultiple)), values(paddedHead * kStrip),
      strip(2 * values), head(pageTokens / kStrip * strip), page(type.getHeads() * head) {}

int64_t maxRows(llm::Domain domain, llm::LimitsAttr limits) {
  switch (domain) {
  case llm::Domain::Tokens:
    return limits.getStepTokens();
  case llm::Domain::LogitRows:
  case llm::Domain::SplitTokens:
    return limits.getBatch();
  case llm::Domain::AttentionItems:
    return limits.getStepTokens() + maxRows(llm::Domain::SplitSegments, limits);
  case llm::Domain::SplitSegments:
    return std::min(kMaxSplitSegments,
                    limits.getBatch() * ceilDiv(limits.getContextTokens(), kSegmentKeys));
  case llm::Domain::Pages:
    return limits.getBatch() * ceilDiv(limits.getContextTokens(), limits.getPageTokens());
  }
  llvm_unreachable("every domain is handled");
}

} // namespace ingot::kernels
