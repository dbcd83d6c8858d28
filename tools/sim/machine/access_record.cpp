#include "tools/sim/machine/access_record.h"

#include "tools/sim/machine/fault.h"

#include <algorithm>

namespace ingot::sim {

std::string OperationRecord::describe(AccessRecord record) const {
  const auto after = std::ranges::upper_bound(blocks, timeOf(record), {}, &Block::start);
  if (after == blocks.begin())
    return name;
  const Block &block = *std::prev(after);
  return fmt::format("thread {} of block ({}, {}) of {}", threadOf(record), block.x, block.y, name);
}

void checkOrdered(AccessRecord writer, Unordered unordered, uint64_t address,
                  std::string_view access) {
  for (const Operation &operation : unordered)
    if (operation->contains(writer))
      raiseFault(FaultKind::Race,
                 "the {} at {:#x} races with a write by {}: no dependency orders the two", access,
                 address, operation->describe(writer));
}

} // namespace ingot::sim
