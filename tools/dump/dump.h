#pragma once

#include "runtime/plan/plan.h"
#include "tools/dump/section_choice.h"

#include <string>

/// The views of a plan. None reads a weight or runs the plan's code, and each keeps the plan's
/// names as text.
namespace ingot::dump {

std::string asText(const Plan &plan, const Sections &sections = {});

/// One object with everything, unfolded.
std::string asJson(const Plan &plan);

/// What a CPU's roofline is drawn for.
struct Host {
  int threads = 0;
  double readBytesPerSecond = 0;
};

/// One page that needs no other file and has no script.
std::string asHtml(const Plan &plan, const Host &host);

/// What changed from `before` to `after`.
std::string diff(const Plan &before, const Plan &after);

} // namespace ingot::dump
