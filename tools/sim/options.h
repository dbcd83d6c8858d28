#pragma once

#include "tools/sim/settings.h"

#include <optional>

namespace ingot::sim {

/// Which calls of each driver function fail in turn.
enum class Sweep { None, Ends, All };

struct Options {
  Settings settings;
  Sweep sweep = Sweep::None;
  std::vector<std::string> command;
};

/// Reads ingot-sim's command line. Empty if it asked for help, which has then been printed.
std::optional<Options> parseOptions(int argc, char **argv);

} // namespace ingot::sim
