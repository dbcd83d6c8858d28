#pragma once

#include "compiler/driver/options.h"

namespace ingot::cli {

/// Prints the verdict, and then fails with ErrorKind::DoesNotFit if that is what it says.
void check(const CompileOptions &options, bool asJson);

} // namespace ingot::cli
