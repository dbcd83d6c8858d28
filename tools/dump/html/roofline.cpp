#include "tools/dump/html/charts.h"
#include "tools/dump/structure.h"
#include "tools/dump/wording.h"
#include "tools/dump/work.h"

#include <algorithm>
#include <cmath>

namespace ingot::dump {
namespace {

constexpr double kLeft = 58;
constexpr double kTop = 26;
/// The points lie within this much of the plot. The rest is room for their labels.
constexpr double kPointsWidth = 400;
constexpr double kPointsHeight = 190;
constexpr double kLabelHeight = 14;
constexpr size_t kMostPoints = 24;

struct Roofs {
  double bytesPerSecond = 0;
  double flopsPerSecond = 0;
  std::string origin;

  double ridge() const { return flopsPerSecond / bytesPerSecond; }
  double rateAt(double intensity) const { return std::min(intensity, ridge()) * bytesPerSecond; }
};

Roofs cpuRoofs(const fb::Target &target, const Host &host) {
  constexpr double kNominalHertz = 3e9;
  const auto has = [&](std::string_view feature) {
    const auto &features = list(target.features());
    return std::any_of(features.begin(), features.end(),
                       [&](const flatbuffers::String *each) { return view(each) == feature; });
  };
  const int lanes = has("avx512f") ? 16 : (has("avx2") ? 8 : 4);
  const int flopsPerCycle = lanes * (has("fma") || has("neon") ? 4 : 2);
  return {host.readBytesPerSecond, kNominalHertz * flopsPerCycle * host.threads,
          fmt::format("The bandwidth was measured on the machine that wrote this page, with {}. "
                      "The compute roof is nominal: as many cores at 3 GHz and {} f32 FLOPs a "
                      "cycle, which integer kernels can exceed.",
                      counted(host.threads, "thread"), flopsPerCycle)};
}

Roofs roofsOf(const fb::Program &program, const Host &host) {
  if (!isGpu(program))
    return cpuRoofs(*program.target(), host);
  const fb::Card *card = program.target()->card();
  if (!card)
    return {};
  return {static_cast<double>(card->bytes_per_s()), static_cast<double>(card->flops_per_s()),
          fmt::format("The roofs are the nominal figures of the {}: its memory's bandwidth, and "
                      "dense 16-bit products with f32 sums.",
                      text(card->name()))};
}

struct Point {
  const fb::Kernel *kernel;
  /// Of all its dispatches.
  Work work;
  double seconds;
  double labelY = 0;

  double intensity() const { return work.flops / work.bytes; }
};

struct Phase {
  Phase(const fb::Program &program, TypicalStep typical, const Roofs &roofs)
      : step(std::move(typical)) {
    const std::vector<uint64_t> uses = dispatchesOfEachKernel(program);
    for (uint32_t i = 0; i < uses.size(); ++i) {
      const fb::Kernel *kernel = program.kernels()->Get(i);
      const Work work = workOf(*kernel, step.shape) * static_cast<double>(uses[i]);
      const double least =
          std::max(work.bytes / roofs.bytesPerSecond, work.flops / roofs.flopsPerSecond);
      seconds += least;
      if (work.bytes > 0 && work.flops > 0)
        points.push_back({kernel, work, least});
    }
    std::ranges::sort(points, std::greater(), &Point::seconds);
    points.resize(std::min(points.size(), kMostPoints));
    std::ranges::sort(points, std::greater(), &Point::intensity);
  }

  TypicalStep step;
  /// From right to left.
  std::vector<Point> points;
  double seconds = 0;
};

/// Logarithmic axes that hold every phase, so that their charts compare.
class Chart {
public:
  Chart(Roofs roofs, std::vector<Phase> &phases) : roofs_(std::move(roofs)) {
    double least = roofs_.ridge() / 2;
    double most = roofs_.ridge() * 2;
    for (const Phase &phase : phases) {
      for (const Point &point : phase.points) {
        least = std::min(least, point.intensity());
        most = std::max(most, point.intensity());
      }
    }
    leftmost_ = least / 1.6;
    decadeWidth_ = kPointsWidth / std::log10(most / leftmost_);
    decadeHeight_ = kPointsHeight / std::log10(roofs_.ridge() / leftmost_);
    // Each label is below all those to its right, so no stem crosses one.
    for (Phase &phase : phases) {
      double above = 0;
      for (Point &point : phase.points)
        above = point.labelY = std::max(above + kLabelHeight, yOf(point) + 24);
      bottom_ = std::max(bottom_, above + 12);
    }
  }

  Markup draw(const Phase &phase) const {
    Markup stems;
    Markup dots;
    for (const Point &point : phase.points) {
      const double share = point.seconds / phase.seconds;
      const double centre = x(point.intensity());
      const std::string name = text(point.kernel->name());
      stems.add(R"(<g class="{}"><path class="stem" d="M{} {}V{}h5"/>)"
                R"(<text class="{}" x="{}" y="{}">{} <tspan class="share">{}</tspan></text></g>)",
                kindOf(*point.kernel), centre, yOf(point), point.labelY,
                share < 0.01 ? "faint" : "", centre + 8, point.labelY + 3.5, shortened(name, 20),
                formatShare(share, 1));
      dots.add(R"(<circle class="point {}" cx="{}" cy="{}" r="{}"><title>{}: {} over {}, )"
               "at least {} a step</title></circle>",
               kindOf(*point.kernel), centre, yOf(point), 3 + 12 * std::sqrt(share), name,
               formatMetric(point.work.flops, "FLOP"), formatSize(point.work.bytes),
               formatSeconds(point.seconds));
    }
    return Markup().add(R"(<svg class="roofline" viewBox="0 0 {} {}" role="img" )"
                        R"(aria-label="Roofline">{}{}{}{}</svg>)",
                        kChartWidth, bottom_ + 36, axes(), roof(), stems, dots);
  }

private:
  double x(double intensity) const {
    return kLeft + decadeWidth_ * std::log10(intensity / leftmost_);
  }
  double y(double rate) const {
    return kTop + decadeHeight_ * std::log10(roofs_.flopsPerSecond / rate);
  }
  double yOf(const Point &point) const { return y(roofs_.rateAt(point.intensity())); }

  Markup axes() const {
    Markup axes;
    for (auto power = static_cast<int>(std::ceil(std::log10(leftmost_)));
         x(std::pow(10, power)) < kChartWidth - 16; ++power) {
      const double tick = std::pow(10, power);
      axes.add(
          R"(<path class="grid" d="M{} {}V{}"/><text class="faint middle" x="{}" y="{}">{}</text>)",
          x(tick), kTop, bottom_, x(tick), bottom_ + 15, formatMetric(tick));
    }
    for (auto power = static_cast<int>(std::floor(std::log10(roofs_.flopsPerSecond)));
         y(std::pow(10, power)) < bottom_; --power) {
      const double tick = std::pow(10, power);
      axes.add(
          R"(<path class="grid" d="M{} {}H{}"/><text class="faint end" x="{}" y="{}">{}</text>)",
          kLeft, y(tick), kChartWidth, kLeft - 6, y(tick) + 3.5, formatMetric(tick));
    }
    return axes.add(R"(<path class="axis" d="M{} {}V{}H{}"/>)"
                    R"(<text class="faint end" x="{}" y="14">FLOP/s</text>)"
                    R"(<text class="faint middle" x="{}" y="{}">FLOPs for each byte</text>)",
                    kLeft, kTop, bottom_, kChartWidth, kLeft - 6, (kLeft + kChartWidth) / 2,
                    bottom_ + 31);
  }

  Markup roof() const {
    const double corner = x(roofs_.ridge());
    const double foot = y(roofs_.rateAt(leftmost_));
    return Markup().add(
        R"(<path class="under" d="M{} {}V{}L{} {}H{}V{}z"/><path class="roof" d="M{} {}L{} {}H{}"/>)"
        R"(<text class="end" x="{}" y="{}">{}, nominal</text><text class="end" x="{}" y="{}">{}</text>)",
        kLeft, bottom_, foot, corner, kTop, kChartWidth, bottom_, kLeft, foot, corner, kTop,
        kChartWidth, kChartWidth, kTop - 14, formatMetric(roofs_.flopsPerSecond, "FLOP/s"),
        kLeft + 0.85 * (corner - kLeft) - 18, kTop + 0.15 * (foot - kTop) - 6,
        formatMetric(roofs_.bytesPerSecond, "B/s"));
  }

  Roofs roofs_;
  double leftmost_ = 0;
  double decadeWidth_ = 0;
  double decadeHeight_ = 0;
  double bottom_ = kTop + kPointsHeight;
};

} // namespace

Markup rooflines(const Plan &plan, const fb::Program &program, const Host &host) {
  const Roofs roofs = roofsOf(program, host);
  std::vector<Phase> phases;
  if (roofs.bytesPerSecond > 0 && roofs.flopsPerSecond > 0)
    for (const TypicalStep &step : typicalSteps(plan.limits()))
      phases.emplace_back(program, step, roofs);
  if (phases.empty() || phases.front().points.empty())
    return Markup::ofLiteral(R"(<p class="lead">This plan lacks its kernels' costs or its )"
                             "card's figures. Compile it again to see them.</p>");

  const Chart chart(roofs, phases);
  Markup figures;
  for (const Phase &phase : phases)
    figures.add("<figure><figcaption><b>{}</b> {}: at least {}, a ceiling of {} tokens/s"
                "</figcaption>{}</figure>",
                phase.step.phase, phase.step.description(), formatSeconds(phase.seconds),
                formatMetric(static_cast<double>(phase.step.shape.tokens()) / phase.seconds),
                chart.draw(phase));
  return Markup().add(
      R"(<p class="lead">Each kernel sits on the roof that bounds it, with its share of a step's )"
      "least time. No kernel was run: <code>ingot bench --profile</code> measures them. {}</p>"
      R"(<div class="pair">{}</div>)",
      roofs.origin, figures);
}

} // namespace ingot::dump
