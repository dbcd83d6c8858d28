#include "compiler/packing/coded_panel.h"

#include <cmath>

namespace ingot::packing {
namespace {

using Kind = llm::Encoding::Kind;

float largestMagnitude(llvm::ArrayRef<float> values, float ifNone) {
  float largest = values.empty() ? ifNone : 0;
  for (const float value : values)
    largest = std::max(largest, std::abs(value));
  return largest;
}

} // namespace

CodedPanel::CodedPanel(const Recipe &recipe, const llm::Encoding &encoding, int64_t panel)
    : encoding_(encoding) {
  for (int64_t column = 0; column < kPanel; ++column)
    if (const auto [part, output] = recipe.source(panel * kPanel + column); part) {
      orders_[column] = &*part->order;
      part->quantized->read(output, rows_[column]);
    }
}

void CodedPanel::read(int64_t group, CodedBlock &block) const {
  block = {};
  for (int64_t column = 0; column < kPanel; ++column) {
    if (!orders_[column])
      continue;
    const QuantizedRow &row = rows_[column];
    const int32_t storedGroup = orders_[column]->groups[group];
    if (encoding_.group != 0)
      block.scales[column] = row.scales[storedGroup];
    if (encoding_.hasZeros)
      block.zeros[column] = row.zeros[storedGroup];
    const uint8_t zero = codeOfZero(row, storedGroup);
    const uint8_t *codes = row.codes.data();
    const llvm::ArrayRef<int32_t> inputs =
        llvm::ArrayRef(orders_[column]->inputs).drop_front(group * kGroup).take_front(kGroup);
    for (size_t i = 0; i < inputs.size(); ++i)
      block.codes[i][column] = inputs[i] == InputOrder::kPadding ? zero : codes[inputs[i]];
  }
}

std::optional<Outlier> CodedPanel::findOutlier(float largest) const {
  for (int64_t column = 0; column < kPanel; ++column) {
    const QuantizedRow &row = rows_[column];
    float value = encoding_.kind == Kind::Float8 ? 448 : static_cast<float>(1 << encoding_.bits);
    if (encoding_.kind == Kind::Table)
      value = largestMagnitude(
          encoding_.hasOwnTables() ? llvm::ArrayRef(row.table) : encoding_.sharedTable, 0);
    value *= largestMagnitude(row.scales, 1);
    if (orders_[column] && value > largest)
      return Outlier{column, value};
  }
  return std::nullopt;
}

uint8_t CodedPanel::codeOfZero(const QuantizedRow &row, int32_t group) const {
  if (encoding_.kind == Kind::Affine)
    return encoding_.hasZeros ? row.zeros[group] : encoding_.middleCode();
  const float *zero = llvm::find(encoding_.sharedTable, 0.0F);
  return zero == encoding_.sharedTable.end() ? 0 : zero - encoding_.sharedTable.begin();
}

} // namespace ingot::packing
