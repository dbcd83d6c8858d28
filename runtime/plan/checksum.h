#pragma once

#include "runtime/support/mapped_file.h"

#include <memory>

struct XXH3_state_s;

namespace ingot {

/// The 64-bit XXH3 with seed 0.
uint64_t checksum(Bytes bytes);

/// As checksum(), over bytes that arrive in pieces. Not thread-safe.
class RunningChecksum {
public:
  RunningChecksum();

  void add(Bytes bytes);
  uint64_t value() const;

private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s *)> state_;
};

} // namespace ingot
