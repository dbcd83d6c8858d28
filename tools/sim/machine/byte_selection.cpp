#include "tools/sim/machine/byte_selection.h"

namespace ingot::sim {
namespace {

uint32_t byteOf(uint32_t low, uint32_t high, uint32_t index) {
  return (index < 4 ? low : high) >> index % 4 * 8 & 0xff;
}

uint32_t signOf(uint32_t byte) { return byte < 0x80 ? 0 : 0xff; }

uint32_t nvidiaSelect(uint32_t low, uint32_t high, uint32_t selector) {
  uint32_t result = 0;
  for (uint32_t place = 0; place < 4; ++place) {
    const uint32_t nibble = selector >> 4 * place & 0xf;
    const uint32_t byte = byteOf(low, high, nibble % 8);
    result |= (nibble < 8 ? byte : signOf(byte)) << 8 * place;
  }
  return result;
}

uint32_t amdSelect(uint32_t high, uint32_t low, uint32_t selector) {
  uint32_t result = 0;
  for (uint32_t place = 0; place < 4; ++place) {
    const uint32_t index = selector >> 8 * place & 0xff;
    uint32_t byte = index == 12 ? 0 : 0xff;
    if (index < 8)
      byte = byteOf(low, high, index);
    else if (index < 12)
      byte = signOf(byteOf(low, high, 2 * (index - 8) + 1));
    result |= byte << 8 * place;
  }
  return result;
}

} // namespace

std::vector<HostSymbol> byteSelectionLibrary() {
  return {{hook::kNvidiaSelectBytes, &nvidiaSelect}, {hook::kAmdSelectBytes, &amdSelect}};
}

} // namespace ingot::sim
