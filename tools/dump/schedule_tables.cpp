// The dispatches and the memory that they pass to each other.

#include "runtime/support/text_format.h"
#include "tools/dump/sections.h"
#include "tools/dump/structure.h"
#include "tools/dump/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::dump {
namespace {

using std::to_string;

class DispatchList {
public:
  explicit DispatchList(const fb::Program &program)
      : program_(program), layers_(layerOfEachDispatch(program)),
        folds_(findFolds(kernelSequence(program))) {
    addRange(0, layers_.size(), "");
  }

  Table table{.title = "",
              .alignments = "<><<<<",
              .header = {"#", "layer", "kernel", "after", "writes", "reads"},
              .note = "A fold shows its first repeat. The others run the same kernels on their own "
                      "weights, buffers (b) and caches (kv).",
              .keyColumns = 0};

private:
  void addRange(uint32_t dispatch, uint32_t end, const std::string &gutter) {
    while (dispatch < end) {
      if (nextFold_ == folds_.size() || folds_[nextFold_].first != dispatch) {
        addDispatch(dispatch++, gutter);
        continue;
      }
      const Fold fold = folds_[nextFold_++];
      table.add({gutter + "┌ " + headingOf(fold)});
      addRange(fold.first, fold.first + fold.period, gutter + "│ ");
      const uint32_t rest = (fold.end - fold.first) % fold.period;
      table.add({gutter + "└" +
                 (rest == 0 ? ""
                            : fmt::format(" the last repeat ends with the kernel of #{}",
                                          fold.first + rest - 1))});
      dispatch = fold.end;
    }
  }

  std::string headingOf(const Fold &fold) const {
    std::string heading =
        fmt::format("{} times: #{} to #{}", fold.repeats(), fold.first, fold.end - 1);
    if (layers_[fold.first] && layers_[fold.end - 1])
      heading += fmt::format(", layers {} to {}", *layers_[fold.first], *layers_[fold.end - 1]);
    return heading;
  }

  void addDispatch(uint32_t index, const std::string &gutter) {
    const fb::Dispatch &dispatch = *program_.dispatches()->Get(index);
    std::vector<std::string> read;
    std::vector<std::string> written;
    for (uint32_t i = 0; i < list(dispatch.bindings()).size(); ++i)
      (writes(program_, index, i) ? written : read)
          .push_back(labelOf(*dispatch.bindings()->Get(i)));
    table.add({gutter + to_string(index), layers_[index] ? to_string(*layers_[index]) : "",
               text(kernelOf(program_, index).name()),
               join(list(dispatch.after()), [](uint32_t earlier) { return to_string(earlier); }),
               join(written, std::identity()), join(read, std::identity())});
  }

  std::string labelOf(const fb::Binding &binding) const {
    if (binding.space() == fb::Space::Weight)
      return WeightName(*program_.weights()->Get(binding.index())).brief;
    if (binding.space() == fb::Space::Input)
      return nameOf(program_.inputs()->Get(binding.index())->kind());
    return (binding.space() == fb::Space::Cache ? "kv" : "b") + to_string(binding.index());
  }

  const fb::Program &program_;
  std::vector<std::optional<uint32_t>> layers_;
  std::vector<Fold> folds_;
  size_t nextFold_ = 0;
};

Table arena(const fb::Program &program) {
  std::vector<bool> isFolded(list(program.dispatches()).size());
  for (const Fold &fold : findFolds(kernelSequence(program)))
    std::fill(isFolded.begin() + fold.first + fold.period, isFolded.begin() + fold.end, true);

  Table table{titleFor("Buffers", program),
              "<>>><<",
              {"buffer", "offset", "size", "lives", "row", "written by"}};
  table.keyColumns = 0;
  const std::vector<std::string> types = bufferTypes(program);
  for (uint32_t i = 0; i < types.size(); ++i) {
    const fb::Buffer &buffer = *program.buffers()->Get(i);
    if (!isFolded[buffer.first_dispatch()])
      table.add({"b" + to_string(i), to_string(buffer.offset_bytes()),
                 formatBytes(buffer.size_bytes()),
                 fmt::format("#{} to #{}", buffer.first_dispatch(), buffer.last_dispatch()),
                 types[i], text(kernelOf(program, buffer.first_dispatch()).name())});
  }
  if (const size_t folded = types.size() - table.rows.size(); folded != 0)
    table.note = fmt::format("Folded dispatches write {} more, which --json lists.", folded);
  return table;
}

Table inputs(const fb::Program &program) {
  Table table{titleFor("Step inputs", program), "<>>", {"input", "offset", "size"}};
  for (const fb::Input *input : list(program.inputs())) {
    const uint32_t group = input->cache_group();
    table.add({nameOf(input->kind()) + (group == 0 ? "" : fmt::format(" of group {}", group)),
               to_string(input->offset_bytes()), formatBytes(input->size_bytes())});
  }
  return table;
}

Table caches(const fb::Program &program) {
  struct Totals {
    uint64_t caches = 0;
    uint64_t pageBytes = 0;
  };
  std::vector<Totals> groups(list(program.cache_groups()).size());
  for (const fb::Cache *cache : list(program.caches())) {
    ++groups[cache->group()].caches;
    groups[cache->group()].pageBytes += cache->page_bytes();
  }
  Table table{titleFor("Caches", program),
              "<>>><",
              {"group", "caches", "window", "a page of all", "each holds"}};
  for (uint32_t i = 0; i < groups.size(); ++i) {
    const fb::CacheGroup &group = *program.cache_groups()->Get(i);
    table.add({to_string(i), to_string(groups[i].caches),
               group.window_tokens() == 0 ? "none" : to_string(group.window_tokens()),
               formatBytes(groups[i].pageBytes), text(group.description())});
  }
  return table;
}

} // namespace

std::vector<Table> dispatchTables(const fb::Program &program) {
  Table table = DispatchList(program).table;
  table.title = titleFor("Dispatches", program);
  return {table};
}

std::vector<Table> bufferTables(const fb::Program &program) {
  return {arena(program), inputs(program), caches(program)};
}

} // namespace ingot::dump
