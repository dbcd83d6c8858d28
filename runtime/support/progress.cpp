#include "runtime/support/progress.h"

#include "runtime/support/log.h"
#include "runtime/support/text_format.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace ingot {

Progress::Progress(const std::string &label, uint64_t totalBytes)
    : label_(printable(label)), totalBytes_(std::max<uint64_t>(totalBytes, 1)),
      onTerminal_(::isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (drawn_)
    std::fputs("\r\x1b[K", stderr);
}

void Progress::update(uint64_t doneBytes) {
  using namespace std::chrono_literals;
  const auto now = std::chrono::steady_clock::now();
  const bool due = onTerminal_ ? !drawn_ || now - lastShown_ > 100ms : now - lastShown_ > 5s;
  if (!due || !log::enabled(log::Level::Info))
    return;
  lastShown_ = now;
  const uint64_t percent = std::min(doneBytes, totalBytes_) * 100 / totalBytes_;
  const std::string amount = fmt::format("{:3}% of {}", percent, formatBytes(totalBytes_));
  if (!onTerminal_) {
    log::info("{}: {}", label_, amount);
    return;
  }
  const std::string line =
      fmt::format("\r{:.36} [{:<20}] {}\x1b[K", label_, std::string(percent / 5, '='), amount);
  std::fputs(line.c_str(), stderr);
  drawn_ = true;
}

} // namespace ingot
