#include "runtime/device/cpu/read_bandwidth.h"

#include "runtime/plan/memory_map.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

namespace ingot {
namespace {

/// Larger than what most CPUs cache.
constexpr size_t kBytes = size_t{256} << 20;
constexpr size_t kLineBytes = 64;
constexpr int kRounds = 3;

/// Gives the seconds that `work(first, bytes)` took, over a share for each thread.
template <typename Work>
double inParallel(uint8_t *data, int threads, Work work) {
  const size_t share = kBytes / threads / kLineBytes * kLineBytes;
  const auto start = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> running;
    running.reserve(threads);
    for (int thread = 0; thread < threads; ++thread)
      running.emplace_back(work, data + thread * share, share);
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace

double measureReadBandwidth(int threads) {
  const MemoryMap memory = MemoryMap::ofZeros(kBytes, "measuring the bandwidth");
  // Pages that were never written are all one page.
  inParallel(memory.data(), threads,
             [](uint8_t *first, size_t bytes) { std::memset(first, 1, bytes); });
  std::atomic<unsigned> kept = 0;
  const auto read = [&](const uint8_t *first, size_t bytes) {
    // One load brings a whole line.
    unsigned sum = 0;
    for (size_t at = 0; at < bytes; at += kLineBytes)
      sum += first[at];
    kept += sum;
  };
  double seconds = inParallel(memory.data(), threads, read);
  for (int round = 1; round < kRounds; ++round)
    seconds = std::min(seconds, inParallel(memory.data(), threads, read));
  return kBytes / seconds;
}

} // namespace ingot
