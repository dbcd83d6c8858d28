#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// Lines up rows of cells. Control characters in a cell are escaped. Not thread-safe.
class TextTable {
public:
  /// One character for each column: '<' aligns it left and '>' right.
  explicit TextTable(std::string_view alignments);

  /// A row of one cell spans the columns.
  void add(std::vector<std::string> cells);

  /// The title, then the rows, indented.
  std::string render(std::string_view title) const;

private:
  std::string alignments_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

} // namespace ingot
