#include "runtime/plan/checksum.h"

#include <xxhash.h>

#include <new>

namespace ingot {

uint64_t checksum(Bytes bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

RunningChecksum::RunningChecksum()
    : state_(XXH3_createState(), [](XXH3_state_t *state) { XXH3_freeState(state); }) {
  if (!state_)
    throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

void RunningChecksum::add(Bytes bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

uint64_t RunningChecksum::value() const { return XXH3_64bits_digest(state_.get()); }

} // namespace ingot
