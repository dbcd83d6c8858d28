#pragma once

namespace ingot {

/// How many bytes a second this many threads read from memory. It takes about a fifth of a second,
/// and 256 MiB.
double measureReadBandwidth(int threads);

} // namespace ingot
