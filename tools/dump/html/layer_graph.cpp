#include "runtime/support/text_format.h"
#include "tools/dump/html/charts.h"
#include "tools/dump/structure.h"
#include "tools/dump/wording.h"

#include <algorithm>
#include <map>

namespace ingot::dump {
namespace {

constexpr size_t kMostKinds = 6;
constexpr uint32_t kMostNodes = 64;

// From the left: lanes for edges that skip nodes, the nodes, and their weights and caches.
constexpr double kLaneWidth = 11;
constexpr size_t kLanes = 5;
constexpr double kNodeLeft = 62;
constexpr double kNodeWidth = 322;
constexpr double kSideLeft = kNodeLeft + kNodeWidth + 22;
constexpr size_t kSideLetters = 37;
constexpr double kGap = 25;
constexpr double kLine = 13;
/// Of the monospaced font in chips.
constexpr double kLetterWidth = 6.35;

/// Layers that run the same kernels, and the dispatches of the first of them.
struct LayerKind {
  uint32_t first = 0;
  uint32_t end = 0;
  std::vector<uint32_t> layers{};
};

/// The commonest first. Where no weight's name gives a layer, the whole step.
std::vector<LayerKind> findKinds(const fb::Program &program) {
  const std::vector<std::optional<uint32_t>> layers = layerOfEachDispatch(program);
  const std::vector<uint32_t> kernels = kernelSequence(program);
  std::map<std::vector<uint32_t>, size_t> places;
  std::vector<LayerKind> kinds;
  for (uint32_t first = 0, end = 0; first < layers.size(); first = end) {
    while (end < layers.size() && layers[end] == layers[first])
      ++end;
    if (!layers[first])
      continue;
    const auto [place, isNew] =
        places.try_emplace({kernels.begin() + first, kernels.begin() + end}, kinds.size());
    if (isNew)
      kinds.push_back({first, end});
    kinds[place->second].layers.push_back(*layers[first]);
  }
  if (kinds.empty())
    return {{0, static_cast<uint32_t>(layers.size())}};
  std::ranges::sort(kinds, {}, [](const LayerKind &kind) {
    return std::pair(-std::ssize(kind.layers), kind.first);
  });
  return kinds;
}

std::string captionOf(const LayerKind &kind) {
  const std::vector<uint32_t> &layers = kind.layers;
  const std::string dispatches = counted(kind.end - kind.first, "dispatch");
  if (layers.empty())
    return "The whole step: " + dispatches;
  const std::string caption = fmt::format("Layer {}: {}", layers.front(), dispatches);
  if (layers.size() > 4)
    return fmt::format("{}, like layers {}, {} … {}", caption, layers[1], layers[2], layers.back());
  const auto name = [](uint32_t layer) { return "layer " + std::to_string(layer); };
  return layers.size() == 1 ? caption
                            : caption + ", like " + join(std::span(layers).subspan(1), name, ", ");
}

/// Dispatches from top to bottom, joined by the buffers that they pass on.
class Graph {
public:
  Graph(const fb::Program &program, const LayerKind &kind)
      : program_(program), types_(bufferTypes(program)) {
    const uint32_t end = std::min(kind.end, kind.first + kMostNodes);
    addTerminal("earlier dispatches");
    for (uint32_t dispatch = kind.first; dispatch < end; ++dispatch)
      addNode(dispatch);
    addTerminal("later dispatches");
    for (const auto &[buffer, writer] : writers_)
      if (program.buffers()->Get(buffer)->last_dispatch() >= end)
        edges_.push_back({writer, boxes_.size() - 1, buffer});
  }

  Markup draw() {
    std::ranges::sort(edges_, {}, [](const Edge &edge) {
      return std::tuple(edge.to - edge.from, edge.from, edge.buffer);
    });
    Markup lines;
    for (const Edge &edge : edges_)
      lines.add(R"(<g class="edge"><title>b{}: {} for each row</title>{}</g>)", edge.buffer,
                types_[edge.buffer], edge.to == edge.from + 1 ? direct(edge) : skipping(edge));
    return Markup().add(
        R"(<svg class="graph" viewBox="0 0 {} {}" role="img" aria-label="Graph of a layer">{}{}</svg>)",
        kChartWidth, boxes_.back().bottom + 8, lines, nodes_);
  }

private:
  struct Box {
    double top;
    double bottom;
    /// How many edges leave its bottom, and how many meet its left side.
    int below = 0;
    int beside = 0;
  };

  struct Edge {
    size_t from;
    size_t to;
    uint32_t buffer;
  };

  double nextTop() const { return boxes_.empty() ? 1 : boxes_.back().bottom + kGap; }

  void addTerminal(const char *label) {
    const double top = nextTop();
    nodes_.add(R"(<g class="terminal"><rect x="{}" y="{}" width="{}" height="22" rx="11"/>)"
               R"(<text x="{}" y="{}">{}</text></g>)",
               kNodeLeft, top, kNodeWidth, kNodeLeft + kNodeWidth / 2, top + 15, label);
    boxes_.push_back({top, top + 22});
  }

  void addNode(uint32_t dispatch) {
    const fb::Kernel &kernel = kernelOf(program_, dispatch);
    const double top = nextTop();
    Markup content;
    const double bottom = std::max(addChips(text(kernel.summary()), top + 24, content) + 7,
                                   addBindings(dispatch, top + 4, content) - 6);
    nodes_.add(
        R"(<g class="node {}"><rect class="box" x="{}" y="{}" width="{}" height="{}" rx="7"/>)"
        R"(<text class="name" x="{}" y="{}">{}</text>)"
        R"(<text class="faint end" x="{}" y="{}">#{}</text>{}</g>)",
        kindOf(kernel), kNodeLeft, top, kNodeWidth, bottom - top, kNodeLeft + 10, top + 17,
        shortened(printable(text(kernel.name())), 34), kNodeLeft + kNodeWidth - 9, top + 17,
        dispatch, content);
    boxes_.push_back({top, bottom});
  }

  /// One for each fused operation. Returns where they end.
  static double addChips(std::string_view operations, double y, Markup &content) {
    constexpr double kHeight = 16;
    double x = kNodeLeft + 9;
    while (!operations.empty()) {
      const size_t end = std::min(operations.find(", "), operations.size());
      const std::string label = shortened(printable(operations.substr(0, end)), 44);
      operations.remove_prefix(std::min(end + 2, operations.size()));
      const double width = kLetterWidth * static_cast<double>(widthOf(label)) + 10;
      if (x + width > kNodeLeft + kNodeWidth - 6) {
        x = kNodeLeft + 9;
        y += kHeight + 3;
      }
      content.add(R"(<rect class="chip" x="{}" y="{}" width="{}" height="{}" rx="4"/>)"
                  R"(<text class="middle" x="{}" y="{}">{}</text>)",
                  x, y, width, kHeight, x + width / 2, y + 11.5, label);
      x += width + 4;
    }
    return y + kHeight;
  }

  /// Notes the buffers as edges, and lists weights and caches. Returns where that list ends.
  double addBindings(uint32_t dispatch, double y, Markup &content) {
    const auto addLine = [&](const char *style, const std::string &line) {
      y += kLine;
      content.add(R"(<text class="{}" x="{}" y="{}"><title>{}</title>{}</text>)", style, kSideLeft,
                  y, line, shortened(printable(line), kSideLetters));
    };
    const auto addEntry = [&](const char *style, const std::string &line) {
      content.add(R"(<path class="tie" d="M{} {}h17"/>)", kNodeLeft + kNodeWidth, y + kLine - 3.5);
      addLine(style, line);
    };
    const auto &bindings = list(program_.dispatches()->Get(dispatch)->bindings());
    for (uint32_t i = 0; i < bindings.size(); ++i) {
      const uint32_t index = bindings[i]->index();
      const bool isWritten = writes(program_, dispatch, i);
      if (bindings[i]->space() == fb::Space::Buffer) {
        if (program_.buffers()->Get(index)->first_dispatch() != dispatch)
          edges_.push_back({writers_.contains(index) ? writers_[index] : 0, boxes_.size(), index});
        if (isWritten)
          writers_[index] = boxes_.size();
      } else if (bindings[i]->space() == fb::Space::Cache) {
        addEntry("cache", cacheLabel(index, isWritten));
      } else if (bindings[i]->space() == fb::Space::Weight) {
        const fb::Weight &weight = *program_.weights()->Get(index);
        const bool isMatrix = list(weight.shape()).size() > 1;
        addEntry(isMatrix ? "" : "faint", WeightName(weight).brief);
        if (isMatrix)
          addLine("faint", fmt::format("{} {}, {}", shapeOf(weight), text(weight.encoding()),
                                       formatBytes(weight.size_bytes())));
      }
    }
    return y + 7;
  }

  std::string cacheLabel(uint32_t index, bool isWritten) const {
    const uint32_t group = program_.caches()->Get(index)->group();
    const uint32_t window = program_.cache_groups()->Get(group)->window_tokens();
    return fmt::format("{} cache {}{}", isWritten ? "writes" : "reads", index,
                       window == 0 || isWritten ? "" : fmt::format(", a window of {}", window));
  }

  Markup direct(const Edge &edge) {
    Box &from = boxes_[edge.from];
    const double x = kNodeLeft + 24 + 104 * (from.below++ % 3);
    const double end = boxes_[edge.to].top;
    return Markup().add(R"(<path d="M{} {}V{}"/><path class="head" d="M{} {}l-3.5 -6h7z"/>)"
                        R"(<text class="faint" x="{}" y="{}">{}</text>)",
                        x, from.bottom, end - 5, x, end, x + 7, from.bottom + 16,
                        shortened(printable(types_[edge.buffer]), 14));
  }

  /// In the nearest lane that is free for the whole way.
  Markup skipping(const Edge &edge) {
    const auto overlaps = [&](const Edge &other) {
      return other.from <= edge.to && edge.from <= other.to;
    };
    size_t lane = 0;
    while (lane + 1 < kLanes && std::ranges::any_of(lanes_[lane], overlaps))
      ++lane;
    lanes_[lane].push_back(edge);
    const double x = kNodeLeft - 14 - kLaneWidth * static_cast<double>(lane);
    // Edges leave a box low and enter it high, so those of one box never cross.
    const double start = boxes_[edge.from].bottom - 11;
    const double end = boxes_[edge.to].top + 11 + 9 * (boxes_[edge.to].beside++ % 3);
    return Markup().add(R"(<path d="M{} {}H{}q-6 0 -6 6V{}q0 6 6 6H{}"/>)"
                        R"(<path class="head" d="M{} {}l-6 -3.5v7z"/>)",
                        kNodeLeft, start, x + 6, end - 6, kNodeLeft - 5, kNodeLeft, end);
  }

  const fb::Program &program_;
  std::vector<std::string> types_;
  std::vector<Box> boxes_;
  /// The box that last wrote each buffer.
  std::map<uint32_t, size_t> writers_;
  std::vector<Edge> edges_;
  std::array<std::vector<Edge>, kLanes> lanes_;
  Markup nodes_;
};

} // namespace

Markup layerGraphs(const fb::Program &program) {
  const std::vector<LayerKind> kinds = findKinds(program);
  Markup graphs;
  graphs.add(R"(<p class="lead">{}. Each box is a kernel, with what it fuses.</p>{})",
             captionOf(kinds.front()), Graph(program, kinds.front()).draw());
  for (size_t i = 1; i < std::min(kinds.size(), kMostKinds); ++i)
    graphs.add("<details><summary>{}</summary>{}</details>", captionOf(kinds[i]),
               Graph(program, kinds[i]).draw());
  return graphs;
}

} // namespace ingot::dump
