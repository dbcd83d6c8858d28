#pragma once

#include "runtime/support/file_descriptor.h"

#include <optional>
#include <span>
#include <string>
#include <string_view>

/// The commands' input and output. Nothing is buffered, so a failed write is reported at once.
namespace ingot::cli {

void print(std::string_view text);

/// As print(), for a model's text. On a terminal, control characters other than newline and tab
/// are escaped.
void printGenerated(std::string_view text);

/// As printGenerated(), to standard error.
void printAside(std::string_view text);

std::string readStandardInput();

/// Reads standard input as it comes. Not thread-safe.
class LineReader {
public:
  /// Without its line ending. Absent at the end of the input.
  std::optional<std::string> next();

private:
  std::string unread_;
  bool ended_ = false;
};

/// Also reads pipes. A missing file is refused.
std::string readFile(const std::string &path);

/// Some editors start a file with one.
std::string_view withoutByteOrderMark(std::string_view text);

/// Streams a float32 matrix to a version 1 .npy file, row by row. Not thread-safe.
class NpyWriter {
public:
  NpyWriter(const std::string &path, size_t rows, size_t columns);

  void append(std::span<const float> row);

  /// Reports the errors that some file systems hold back until the file is closed.
  void finish();

private:
  std::string path_;
  FileDescriptor file_;
};

} // namespace ingot::cli
