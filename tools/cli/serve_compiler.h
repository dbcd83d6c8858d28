#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ingot::cli {

/// Where ingot-compile is. Fails if it is not beside this program.
std::filesystem::path compilerPath();

/// Runs ingot-compile, and returns its standard output. A failure has the kind of its exit code.
/// The compiler is stopped if the calling thread ends, as it does with the process.
std::string runCompiler(std::vector<std::string> arguments);

} // namespace ingot::cli
