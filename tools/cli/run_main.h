#pragma once

#include <functional>

namespace ingot {

/// Runs a program's body, logs what it throws, and returns the exit code. A closed pipe or a limit
/// on file size becomes an error of the write that meets it, not a fatal signal.
int runMain(const std::function<void()> &body);

} // namespace ingot
