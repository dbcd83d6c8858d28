#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace ingot {

/// Shows bytes done on standard error: a bar on a terminal, else a log line every few seconds.
/// Not thread-safe.
class Progress {
public:
  Progress(const std::string &label, uint64_t totalBytes);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  void update(uint64_t doneBytes);

private:
  std::string label_;
  uint64_t totalBytes_;
  bool onTerminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point lastShown_ = std::chrono::steady_clock::now();
};

} // namespace ingot
