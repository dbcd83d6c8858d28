#include "runtime/device/synthetic_weights.h"

#include "runtime/support/narrow_float.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace ingot {
namespace {

/// SplitMix64: several times faster than the standard library's engines.
class RandomWords {
public:
  uint64_t next() {
    uint64_t word = state_ += 0x9e3779b97f4a7c15;
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
  }

private:
  uint64_t state_ = 0;
};

/// Writes one Fill. Floats are drawn from 256 evenly spaced levels, so that a value costs one
/// random byte and no conversion.
class Run {
public:
  explicit Run(const fb::Fill &fill) : kind_(fill.kind()), sizeBytes_(fill.size_bytes()) {
    if (kind_ == fb::FillKind::Indices && fill.spread() >= 1 && fill.spread() <= 0x1p30F)
      indexLimit_ = static_cast<uint32_t>(fill.spread());
    for (size_t i = 0; i < levels_.size(); ++i) {
      const float value = fill.center() + fill.spread() * ((static_cast<float>(i) - 127.5F) / 128);
      if (kind_ == fb::FillKind::F32)
        levels_[i] = std::bit_cast<uint32_t>(value);
      else
        levels_[i] = kind_ == fb::FillKind::F16 ? floatToF16(value) : floatToBf16(value);
    }
  }

  uint64_t sizeBytes() const { return sizeBytes_; }

  /// Writes all of the run or a piece. Cutting at multiples of 32 bytes changes no value.
  void write(uint8_t *to, uint64_t bytes, RandomWords &random) const {
    if (kind_ == fb::FillKind::RandomBytes)
      writeBlocks(to, bytes, [&] { return random.next(); });
    else if (kind_ == fb::FillKind::Indices)
      writeBlocks(to, bytes, [&] { return static_cast<uint32_t>(random.next() % indexLimit_); });
    else if (kind_ == fb::FillKind::F32)
      writeBlocks(to, bytes, [&] { return draw<uint32_t>(random.next()); });
    else
      writeBlocks(to, bytes, [&] { return draw<uint16_t>(random.next()); });
  }

private:
  template <typename Bits>
  std::array<Bits, 8> draw(uint64_t word) const {
    std::array<Bits, 8> values{};
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<Bits>(levels_[(word >> (8 * i)) & 0xff]);
    return values;
  }

  template <typename NextBlock>
  static void writeBlocks(uint8_t *to, uint64_t remaining, NextBlock nextBlock) {
    auto block = nextBlock();
    for (; remaining > sizeof block; remaining -= sizeof block, to += sizeof block) {
      std::memcpy(to, &block, sizeof block);
      block = nextBlock();
    }
    std::memcpy(to, &block, remaining);
  }

  fb::FillKind kind_;
  uint64_t sizeBytes_;
  uint32_t indexLimit_ = 1;
  std::array<uint32_t, 256> levels_{};
};

} // namespace

void fillSyntheticWeights(const fb::Program &program, uint8_t *weights) {
  generateSyntheticWeights(program, uint64_t{1} << 62,
                           [&](uint64_t offset, uint64_t) { return weights + offset; });
}

void generateSyntheticWeights(const fb::Program &program, uint64_t pieceBytes,
                              const WeightPlacer &place) {
  RandomWords random;
  std::vector<Run> runs;
  for (const fb::Weight *weight : list(program.weights())) {
    runs.clear();
    for (const fb::Fill *fill : list(weight->synthetic()))
      runs.emplace_back(*fill);
    uint64_t next = weight->offset_bytes();
    const uint64_t end = next + weight->size_bytes();
    while (next != end) {
      for (const Run &run : runs) {
        for (const uint64_t runEnd = next + run.sizeBytes(); next != runEnd;) {
          const uint64_t bytes = std::min(pieceBytes, runEnd - next);
          run.write(place(next, bytes), bytes, random);
          next += bytes;
        }
      }
    }
  }
}

} // namespace ingot
