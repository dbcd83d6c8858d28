#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace ingot {

/// What a GPU function takes. See `Resources` in plan.fbs.
struct FunctionResources {
  uint32_t registers = 0;
  uint32_t sharedBytes = 0;
  uint32_t stackBytes = 0;
};

/// A function whose registers are not reported is left out.
using ResourcesBySymbol = std::map<std::string, FunctionResources>;

/// From the output of `ptxas --verbose`.
ResourcesBySymbol readPtxasReport(std::string_view report);

/// From the metadata note of an AMD code object.
ResourcesBySymbol readCodeObjectMetadata(std::string_view codeObject);

} // namespace ingot
