#pragma once

#include <string>
#include <vector>

namespace ingot::dump {

/// A section of the dump, which the terminal, the page and the diff each show in their own way.
struct Table {
  using Row = std::vector<std::string>;

  std::string title;
  /// One character for each column: '<' aligns it left and '>' right.
  std::string alignments;
  /// Empty for none.
  Row header{};
  /// A row may have fewer cells than there are columns. A row of one cell spans them all.
  std::vector<Row> rows{};
  /// A sentence or two that help to read it.
  std::string note{};
  /// How many of a row's first cells tell it from the others. 0 if only its place does.
  size_t keyColumns = 1;

  void add(Row row) { rows.push_back(std::move(row)); }
};

/// The title, then the rows, indented and lined up. Control characters are escaped.
std::string renderText(const Table &table);

/// With a blank line between them.
std::string renderText(const std::vector<Table> &tables);

} // namespace ingot::dump
