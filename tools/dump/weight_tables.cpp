#include "tools/dump/sections.h"
#include "tools/dump/structure.h"
#include "tools/dump/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace ingot::dump {
namespace {

/// One line for all the weights that `cellsOf` describes alike, in the order of their first.
template <typename Describe>
void addTotals(const fb::Program &program, Table &table, Describe cellsOf) {
  struct Totals {
    Table::Row cells;
    uint64_t tensors = 0;
    double bytes = 0;
    double values = 0;
  };
  std::vector<Totals> lines;
  std::map<Table::Row, size_t> places;
  for (const fb::Weight *weight : list(program.weights())) {
    const auto [place, isNew] = places.try_emplace(cellsOf(*weight), lines.size());
    if (isNew)
      lines.push_back({place->first});
    double values = 1;
    for (const uint64_t extent : list(weight->shape()))
      values *= static_cast<double>(extent);
    Totals &totals = lines[place->second];
    ++totals.tensors;
    totals.bytes += static_cast<double>(weight->size_bytes());
    totals.values += values;
  }

  table.alignments += ">>>>>";
  table.header.insert(table.header.end(), {"tensors", "values", "size", "bits a value", "share"});
  for (auto &[cells, tensors, bytes, values] : lines) {
    cells.insert(cells.end(), {std::to_string(tensors), formatMetric(values), formatSize(bytes),
                               fmt::format("{:.2f}", 8 * bytes / std::max(values, 1.0)),
                               formatShare(bytes, static_cast<double>(program.weights_bytes()))});
    table.add(std::move(cells));
  }
}

} // namespace

std::vector<Table> weightTables(const fb::Program &program) {
  Table byEncoding{titleFor("Encodings", program), "<", {"encoding"}};
  addTotals(program, byEncoding,
            [](const fb::Weight &weight) { return Table::Row{text(weight.encoding())}; });

  Table byName{titleFor("Weights", program), "<><", {"weight", "shape", "encoding"}};
  byName.note = "A * stands for the layers. Sizes include scales, tables and padding.";
  addTotals(program, byName, [](const fb::Weight &weight) {
    return Table::Row{WeightName(weight).pattern, shapeOf(weight), text(weight.encoding())};
  });
  return {byEncoding, byName};
}

} // namespace ingot::dump
