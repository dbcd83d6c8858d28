#include "tools/dump/text_table.h"

#include "runtime/support/text_format.h"
#include "tools/dump/wording.h"

#include <algorithm>

namespace ingot {

TextTable::TextTable(std::string_view alignments)
    : alignments_(alignments), widths_(alignments.size()) {}

void TextTable::add(std::vector<std::string> cells) {
  // One overlong cell overhangs, and does not widen every row.
  constexpr size_t kWidestColumn = 72;
  cells.resize(std::min(cells.size(), widths_.size()));
  for (size_t i = 0; i < cells.size(); ++i) {
    cells[i] = printable(cells[i]);
    if (cells.size() > 1)
      widths_[i] = std::max(widths_[i], std::min(dump::widthOf(cells[i]), kWidestColumn));
  }
  rows_.push_back(std::move(cells));
}

std::string TextTable::render(std::string_view title) const {
  std::string text = printable(title) + '\n';
  for (const std::vector<std::string> &row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths_[i] - std::min(widths_[i], dump::widthOf(row[i])), ' ');
      text += "  ";
      text += alignments_[i] == '<' ? row[i] + padding : padding + row[i];
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

} // namespace ingot
