#pragma once

#include <cstdint>

namespace ingot::sim {

/// An address is a space, a slot and an offset. Each allocation or variable has a slot of its own,
/// so finding it takes a shift, and an overrun cannot reach a neighbour. Bit 54 is set in every
/// space, which neither x86-64 nor AArch64 allows in a user's pointer.
enum class Space : uint64_t {
  Global = 0x0d4ULL << 52,
  Shared = 0x054ULL << 52,
  Constant = 0x0c4ULL << 52,
};

constexpr int kOffsetBits = 38;
constexpr uint64_t kSlotBytes = uint64_t{1} << kOffsetBits;
constexpr uint64_t kSlots = 1 << 16;

constexpr uint64_t slotAddress(Space space, uint64_t slot) {
  return static_cast<uint64_t>(space) + (slot << kOffsetBits);
}

/// At least kSlots for an address outside the space.
constexpr uint64_t slotOf(Space space, uint64_t address) {
  return (address - static_cast<uint64_t>(space)) >> kOffsetBits;
}

/// Also right for an address just before the slot's start.
constexpr uint64_t nearestSlot(Space space, uint64_t address) {
  return slotOf(space, address + kSlotBytes / 2);
}

constexpr uint64_t offsetOf(uint64_t address) { return address & (kSlotBytes - 1); }

} // namespace ingot::sim
