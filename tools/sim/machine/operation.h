#pragma once

#include <memory>
#include <span>

namespace ingot::sim {

struct OperationRecord;

/// A finished launch, copy or fill.
using Operation = std::shared_ptr<const OperationRecord>;

/// Finished operations that nothing orders before a new one, such as the nodes of a graph that are
/// not its ancestors. It is a race for the new operation to touch what they wrote. Overwriting what
/// they only read is found when the two run in the other order, so vary that.
using Unordered = std::span<const Operation>;

} // namespace ingot::sim
