#pragma once

#include "tools/sim/report.h"
#include "tools/sim/settings.h"

#include <span>

namespace ingot::sim {

struct Outcome {
  int status; ///< As a shell gives it: 128 + N after signal N.
  bool signalled;
  Report report;
};

/// Runs a command with the stand-in for the settings' GPU, and waits for it. Meanwhile, signals
/// that ask this process to stop go to the command. Not thread-safe.
Outcome runCommand(std::span<const std::string> command, Settings settings);

} // namespace ingot::sim
