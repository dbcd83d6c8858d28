#pragma once

#include "dialects/fused/fused.h"

#include <mlir/Interfaces/InferTypeOpInterface.h>

#include "dialects/plan/dialect.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/plan/attributes.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/plan/types.h.inc"
#define GET_OP_CLASSES
#include "dialects/plan/ops.h.inc"

namespace ingot::plan {

/// The first and last dispatch that bind a buffer, by their places in the program.
struct Lifetime {
  BufferOp buffer;
  size_t first = 0;
  size_t last = 0;

  bool overlaps(const Lifetime &other) const { return first <= other.last && other.first <= last; }
};

/// Of each buffer that is bound, in order of first use. An output lives to the last dispatch.
llvm::SmallVector<Lifetime> bufferLifetimes(ProgramOp program);

/// Whether both have offsets, and share a byte.
bool shareMemory(BufferOp first, BufferOp second);

} // namespace ingot::plan
