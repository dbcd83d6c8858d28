#pragma once

#include "compiler/formats/bit_stream.h"
#include "compiler/formats/settings.h"

#include <array>

namespace ingot::formats {

/// How a GPTQ checkpoint stores its zeros. Version 2 stores them as they are. Version 1 stores one
/// less, and its writers differ on what becomes of a zero of 0. Immutable.
class GptqZeros {
public:
  GptqZeros(const Settings &settings, bool version2);

  uint8_t decode(const BitStream &stream, int64_t output) const {
    if (version2_)
      return stream.at(output);
    if (stream.bits == 3 ? oldThreeBitOffsets_ : borrowsAcrossFields_)
      return fieldOf(output, stream.bits, [&](int64_t index) {
        return stream.word(index) + subtractedFromWord(index, stream.bits);
      });
    return (stream.at(output) + 1) & ((1 << stream.bits) - 1);
  }

  /// AutoGPTQ writes a zero of 0 as a -1 that overwrites the rest of its word.
  bool mayBeDamagedByZero() const { return !version2_ && !borrowsAcrossFields_; }

private:
  static constexpr uint32_t subtractedFromWord(int64_t index, int64_t bits) {
    constexpr std::array<uint32_t, 3> kThreeBitOffsets = {0x24924924, 0x92492492, 0x49249249};
    if (bits == 3)
      return kThreeBitOffsets[index % 3];
    return bits == 2 ? 0x55555555 : bits == 4 ? 0x11111111 : 0x01010101;
  }

  bool version2_;
  /// GPTQModel subtracts a 1 in every field from the word as a whole.
  bool borrowsAcrossFields_;
  /// Before release 6.1 it subtracted constants from 3-bit words that are not a 1 in every field.
  bool oldThreeBitOffsets_;
};

} // namespace ingot::formats
