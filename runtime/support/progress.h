#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace ingot {

/// Shows work done on standard error: a bar on a terminal, else a log line every few seconds.
/// Not thread-safe.
class Progress {
public:
  Progress(const std::string &label, uint64_t totalBytes);
  /// Counts `things`, such as "requests", in place of bytes.
  Progress(const std::string &label, uint64_t total, const std::string &things);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  void update(uint64_t done);

  /// Takes the bar off the terminal until the next update, so that other output may be written.
  void erase();

private:
  std::string label_;
  uint64_t total_;
  std::string totalText_;
  bool onTerminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point lastShown_ = std::chrono::steady_clock::now();
};

} // namespace ingot
