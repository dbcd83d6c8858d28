// Measures what no inference engine can exceed on this machine: the rate of reading memory, and
// of multiplying and adding in registers. Prints one JSON object, in bytes or operations a second.

#include <sys/mman.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <thread>
#include <vector>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace ingot {
namespace {

/// The shortest of several tries, since a neighbour can only slow a try down.
double bestSeconds(int threads, const std::function<void(int)> &work, int tries = 5) {
  double best = std::numeric_limits<double>::infinity();
  for (int attempt = 0; attempt < tries; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    {
      std::vector<std::jthread> workers;
      workers.reserve(threads);
      for (int thread = 0; thread < threads; ++thread)
        workers.emplace_back(work, thread);
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::min(best, elapsed.count());
  }
  return best;
}

constexpr size_t kLineBytes = 64;
constexpr size_t kPrefetchBytes = 1024;
constexpr size_t kHugePageBytes = size_t{2} << 20;
/// Of each thread's share, and of the whole: several times the largest last-level caches.
constexpr size_t kLeastShareBytes = size_t{64} << 20;
constexpr size_t kLeastBufferBytes = size_t{2} << 30;

/// One load brings in a whole line, so the core's own width cannot be what limits this.
void readLines(const volatile char *data, size_t bytes, size_t streams) {
  const size_t streamBytes = bytes / streams;
  for (size_t offset = 0; offset < streamBytes; offset += kLineBytes)
    for (size_t stream = 0; stream < streams; ++stream) {
      const volatile char *line = data + stream * streamBytes + offset;
      __builtin_prefetch(const_cast<const char *>(line) + kPrefetchBytes);
      static_cast<void>(*line);
    }
}

/// Bytes a second, or 0 if there is no memory to measure with.
double readBandwidth(int threads) {
  const size_t share =
      std::max(kLeastShareBytes, kLeastBufferBytes / threads / kHugePageBytes * kHugePageBytes);
  const size_t total = share * threads;
  const size_t mapped = total + kPrefetchBytes;
  void *mapping = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return 0;
  madvise(mapping, mapped, MADV_HUGEPAGE); // Only a wish: small pages work too.
  char *buffer = static_cast<char *>(mapping);
  // Untouched pages would all be the one zero page.
  bestSeconds(threads, [&](int thread) { std::memset(buffer + thread * share, 1, share); }, 1);

  // Some cores keep more misses in flight when they follow several streams.
  double seconds = std::numeric_limits<double>::infinity();
  for (const size_t streams : {1, 2, 4}) {
    const auto read = [&](int thread) { readLines(buffer + thread * share, share, streams); };
    seconds = std::min(seconds, bestSeconds(threads, read, 3));
  }
  munmap(mapping, mapped);
  return static_cast<double>(total) / seconds;
}

/// Independent sums: enough to cover latency, few enough for 16 registers.
constexpr int kSums = 12;
constexpr int64_t kRounds = 20'000'000;

struct Arithmetic {
  const char *name;
  /// In one update of one sum.
  int products;
  void (*run)();
};

using Floats = float __attribute__((vector_size(16)));

void portableFloats() {
  volatile float unknown = 0.5F;
  const Floats factor = Floats{} + unknown;
  Floats sums[kSums];
  for (Floats &sum : sums)
    sum = Floats{} + unknown;
  for (int64_t round = 0; round < kRounds; ++round)
    for (Floats &sum : sums)
      sum = sum * factor + factor;
  for (const Floats &sum : sums)
    unknown = sum[0] + sum[1] + sum[2] + sum[3];
}

#if defined(__x86_64__)
// A macro, because a target attribute cannot depend on a template argument. The empty assembly
// keeps the compiler from hoisting the product or merging the sums.
#define INGOT_ARITHMETIC(name, features, Vector, update)                                           \
  [[gnu::target(features)]] void name() {                                                          \
    Vector a;                                                                                      \
    std::memset(&a, 0x3c, sizeof a);                                                               \
    Vector b = a;                                                                                  \
    Vector sums[kSums] = {};                                                                       \
    for (int64_t round = 0; round < kRounds; ++round) {                                            \
      _Pragma("GCC unroll 12") for (auto &sum : sums) {                                            \
        sum = update;                                                                              \
        asm volatile("" : "+v"(sum), "+v"(a), "+v"(b));                                            \
      }                                                                                            \
    }                                                                                              \
  }

INGOT_ARITHMETIC(floats256, "avx2,fma", __m256, _mm256_fmadd_ps(a, b, sum))
INGOT_ARITHMETIC(words256, "avx2", __m256i, _mm256_add_epi32(sum, _mm256_madd_epi16(a, b)))
INGOT_ARITHMETIC(bytes256, "avx2", __m256i, _mm256_add_epi16(sum, _mm256_maddubs_epi16(a, b)))
INGOT_ARITHMETIC(vnni256, "avx2,avxvnni", __m256i, _mm256_dpbusd_avx_epi32(sum, a, b))
INGOT_ARITHMETIC(floats512, "avx512f", __m512, _mm512_fmadd_ps(a, b, sum))
INGOT_ARITHMETIC(words512, "avx512bw", __m512i, _mm512_add_epi32(sum, _mm512_madd_epi16(a, b)))
INGOT_ARITHMETIC(bytes512, "avx512bw", __m512i, _mm512_add_epi16(sum, _mm512_maddubs_epi16(a, b)))
INGOT_ARITHMETIC(vnni512, "avx512vnni", __m512i, _mm512_dpbusd_epi32(sum, a, b))
#endif

std::vector<Arithmetic> arithmeticOfThisCpu() {
  std::vector<Arithmetic> found = {{"f32_fma", 4, portableFloats}};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    found = {{"f32_fma", 8, floats256}, {"pmaddwd", 16, words256}, {"pmaddubsw", 32, bytes256}};
  if (__builtin_cpu_supports("avxvnni"))
    found.push_back({"vnni", 32, vnni256});
  if (__builtin_cpu_supports("avx512bw"))
    found.insert(
        found.end(),
        {{"f32_fma", 16, floats512}, {"pmaddwd", 32, words512}, {"pmaddubsw", 64, bytes512}});
  if (__builtin_cpu_supports("avx512vnni"))
    found.push_back({"vnni", 64, vnni512});
#endif
  return found;
}

/// The best vector width's rate for each kind. A product and its addition count as two.
std::map<std::string, double> operationsPerSecond(int threads) {
  std::map<std::string, double> rates;
  for (const Arithmetic &kind : arithmeticOfThisCpu()) {
    const double operations = 2.0 * kind.products * kSums * kRounds * threads;
    const double rate = operations / bestSeconds(threads, [&](int) { kind.run(); });
    rates[kind.name] = std::max(rates[kind.name], rate);
  }
  return rates;
}

constexpr int kMostThreads = 4096;

/// 0 unless the text is a count of threads.
int parseThreads(const char *text) {
  int threads = 0;
  const char *end = text + std::strlen(text);
  const bool whole = std::from_chars(text, end, threads).ptr == end;
  return whole && threads >= 1 && threads <= kMostThreads ? threads : 0;
}

int measure(int threads) {
  const double bandwidth = readBandwidth(threads);
  if (bandwidth == 0) {
    std::fputs("cannot allocate the buffer that measures bandwidth; free some memory\n", stderr);
    return 1;
  }
  std::printf("{\"read\": %.4g", bandwidth);
  for (const auto &[name, rate] : operationsPerSecond(threads))
    std::printf(", \"%s\": %.4g", name.c_str(), rate);
  std::puts("}");
  return 0;
}

} // namespace
} // namespace ingot

int main(int argc, char **argv) {
  const int threads = argc == 2 ? ingot::parseThreads(argv[1]) : 0;
  if (threads == 0) {
    std::fprintf(stderr, "usage: ingot-ceilings THREADS (1 to %d)\n", ingot::kMostThreads);
    return 2;
  }
  return ingot::measure(threads);
}
