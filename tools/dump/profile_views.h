#pragma once

#include "runtime/support/json.h"
#include "tools/dump/profiler.h"

namespace ingot::dump {

/// A table of the kernels, the slowest first.
std::string asText(const Profile &profile, const fb::Program &program);

/// The same, as sums over all the steps.
Json asJson(const Profile &profile);

/// In the Trace Event Format, which Perfetto and chrome://tracing open: each phase on a track of
/// its own, with a slice for each step, and within that one for each dispatch.
std::string asTrace(std::span<const Profile> profiles, const fb::Program &program,
                    const std::string &device);

} // namespace ingot::dump
