#pragma once

#include <string>
#include <string_view>

namespace ingot::dump {

/// Where a page or a trace will go. Thread-safe.
class OutputFile {
public:
  /// Fails at once if the file cannot be made, or is the plan itself.
  OutputFile(std::string path, const std::string &planPath);

  /// The file appears whole or not at all.
  void write(std::string_view content) const;

private:
  std::string path_;
};

} // namespace ingot::dump
