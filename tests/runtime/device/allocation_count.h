#pragma once

#include <atomic>
#include <cstdint>

namespace ingot::test {

/// The calls to operator new(size_t) so far, in a program that links ingot_toy_steps.
extern std::atomic<int64_t> allocations;

} // namespace ingot::test
