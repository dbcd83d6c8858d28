#pragma once

#include "compiler/families/model_spec.h"
#include "kernels/common/value.h"

namespace ingot {

/// An activation as scalar arithmetic. Kernels inline it, and know no activation by name.
struct Formula {
  llvm::StringRef label;
  kernels::Val (*apply)(kernels::Val x);
};

Formula formulaOf(spec::Activation activation);

} // namespace ingot
