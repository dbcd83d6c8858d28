#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

/// A front for spdlog, whose headers cost seconds in each file that includes them.
namespace ingot::log {

enum class Level { Debug, Info, Warning, Error };

/// Messages below this level are dropped. The default is Info.
void setLevel(Level level);
bool enabled(Level level);

/// Writes one line to standard error, with control characters escaped. Thread-safe.
void write(Level level, std::string_view message);

template <typename... Args>
void debug(fmt::format_string<Args...> format, Args &&...args) {
  write(Level::Debug, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void info(fmt::format_string<Args...> format, Args &&...args) {
  write(Level::Info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args &&...args) {
  write(Level::Warning, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace ingot::log
