#include "tools/dump/dump.h"
#include "tools/dump/sections.h"

namespace ingot::dump {

std::string asText(const Plan &plan, const Sections &sections) {
  std::vector<Table> tables = {summaryTable(plan)};
  const auto add = [&](const std::vector<Table> &more) {
    for (const Table &table : more)
      if (!table.rows.empty())
        tables.push_back(table);
  };
  for (const fb::Program *program : list(plan.metadata().programs())) {
    add({targetTable(plan, *program)});
    if (sections.kernels)
      add(kernelTables(plan, *program));
    if (sections.dispatches)
      add(dispatchTables(*program));
    if (sections.buffers)
      add(bufferTables(*program));
    if (sections.weights)
      add(weightTables(*program));
  }
  if (sections.tokenizer)
    add(tokenizerTables(plan));
  const char *hint =
      "\nFor more: --kernels, --dispatches, --buffers, --weights, --tokenizer, --all\n";
  return renderText(tables) + (sections == Sections() ? hint : "");
}

std::vector<Table> detailTables(const Plan &plan, const fb::Program &program) {
  std::vector<Table> tables = kernelTables(plan, program);
  for (const auto section : {dispatchTables, bufferTables, weightTables})
    for (Table &table : section(program))
      tables.push_back(std::move(table));
  return tables;
}

} // namespace ingot::dump
