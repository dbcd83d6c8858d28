#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace ingot::sim {

using CallCounts = std::map<std::string, uint64_t, std::less<>>;

/// What the processes of one command tell ingot-sim, through a file that each appends to.
struct Report {
  bool hasFinding = false;
  CallCounts calls; ///< The most that one process made, since failures are injected by process.
};

/// Prints "ingot-sim: <message>" on standard error. Unlike log::, it works while a process exits.
void say(std::string_view message);

/// Prints the finding too.
void reportFinding(const std::string &reportFile, std::string_view finding);
void reportCalls(const std::string &reportFile, const CallCounts &calls);

Report readReport(const std::string &reportFile);

} // namespace ingot::sim
