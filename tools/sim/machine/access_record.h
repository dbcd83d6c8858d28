#pragma once

#include "tools/sim/machine/device_memory.h"

#include <string>
#include <vector>

namespace ingot::sim {

/// Who touched memory, and when: the machine's clock above two flags and the thread. Records
/// therefore compare by time, and 0 is nobody.
using AccessRecord = uint64_t;

constexpr AccessRecord kThreadMask = 1023;
constexpr AccessRecord kSplitWord = 1 << 10; ///< Private to WriteLog.
constexpr AccessRecord kByHost = 1 << 11;

constexpr AccessRecord recordAt(uint64_t time, uint32_t thread = 0) { return time << 12 | thread; }
constexpr uint64_t timeOf(AccessRecord record) { return record >> 12; }
constexpr uint32_t threadOf(AccessRecord record) { return record & kThreadMask; }

struct OperationRecord {
  struct Block {
    uint64_t start;
    uint32_t x, y;
  };

  bool contains(AccessRecord record) const {
    return timeOf(record) >= start && timeOf(record) <= end;
  }
  /// "thread 3 of block (1, 0) of kernel 'k'", for a record that it contains.
  std::string describe(AccessRecord record) const;

  std::string name;
  uint64_t start = 0;
  uint64_t end = 0;
  std::vector<Block> blocks = {}; ///< Of a launch, in the order in which they ran.
  DeviceRange written = {0, 0};   ///< By a copy or a fill.
};

/// Throws a Race if one of the operations made the record. `access` completes "the ... races".
void checkOrdered(AccessRecord writer, Unordered unordered, uint64_t address,
                  std::string_view access);

} // namespace ingot::sim
