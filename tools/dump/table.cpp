#include "tools/dump/table.h"

#include "runtime/support/text_format.h"
#include "tools/dump/text_table.h"

#include <algorithm>

namespace ingot::dump {
namespace {

constexpr size_t kNoteWidth = 98;

std::string wrapped(std::string_view note) {
  std::string lines;
  while (!note.empty()) {
    const size_t end =
        std::min(note.size(), note.size() > kNoteWidth ? note.rfind(' ', kNoteWidth) : kNoteWidth);
    lines += "  " + printable(note.substr(0, end)) + '\n';
    note.remove_prefix(std::min(end + 1, note.size()));
  }
  return lines;
}

} // namespace

std::string renderText(const Table &table) {
  TextTable lines(table.alignments);
  if (!table.header.empty())
    lines.add(table.header);
  for (const Table::Row &row : table.rows)
    lines.add(row);
  return lines.render(table.title) + wrapped(table.note);
}

std::string renderText(const std::vector<Table> &tables) {
  std::string text;
  for (const Table &table : tables)
    text += (text.empty() ? "" : "\n") + renderText(table);
  return text;
}

} // namespace ingot::dump
