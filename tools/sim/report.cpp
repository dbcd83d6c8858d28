#include "tools/sim/report.h"

#include "runtime/support/error.h"
#include "runtime/support/text_format.h"

#include <algorithm>
#include <cstdio>
#include <fstream>

namespace ingot::sim {
namespace {

/// A line is a name and a count. Every name but this one is a driver call.
constexpr std::string_view kFinding = "finding";

void append(const std::string &reportFile, const std::string &lines) {
  if (!(std::ofstream(reportFile, std::ios::app) << lines << std::flush))
    say(fmt::format("cannot write {}, so the exit status may hide a finding", reportFile));
}

} // namespace

void say(std::string_view message) {
  std::fputs(fmt::format("ingot-sim: {}\n", printable(message)).c_str(), stderr);
}

void reportFinding(const std::string &reportFile, std::string_view finding) {
  say(finding);
  append(reportFile, fmt::format("{} 1\n", kFinding));
}

void reportCalls(const std::string &reportFile, const CallCounts &calls) {
  std::string lines;
  for (const auto &[name, count] : calls)
    lines += fmt::format("{} {}\n", name, count);
  append(reportFile, lines);
}

Report readReport(const std::string &reportFile) {
  std::ifstream lines(reportFile);
  if (!lines)
    failWithErrno("read", reportFile);
  Report report;
  std::string name;
  uint64_t count = 0;
  while (lines >> name >> count) {
    if (name == kFinding)
      report.hasFinding = true;
    else
      report.calls[name] = std::max(report.calls[name], count);
  }
  return report;
}

} // namespace ingot::sim
