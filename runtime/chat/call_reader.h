#pragma once

#include "runtime/chat/reply_format.h"

#include <optional>
#include <string_view>

namespace ingot::chat {

/// Follows the JSON of one call, a byte at a time from its opening brace. Not thread-safe.
class CallReader {
public:
  enum class Progress {
    Reading,
    Whole,
    Malformed, ///< The last byte was not taken.
  };

  /// With a `name`, the JSON is the arguments alone. Without, it holds the name and them.
  /// The format must outlive the reader.
  CallReader(const ReplyFormat &format, std::string name);

  Progress read(char byte);

  /// Whether this counts as a call from now on, whatever follows.
  bool hasStarted() const { return started_; }
  const std::string &name() const { return name_; }

  /// What has been read of a started call's arguments since the last time.
  std::string takeArguments();

  /// What has been read, and is part of no started call.
  std::string_view unused() const;

private:
  bool followsJson(char byte) const;
  void track(char byte);
  void findArguments();
  bool acceptWhole();

  const ReplyFormat &format_;
  std::string name_;
  bool isOnlyArguments_;
  std::string json_;
  int depth_ = 0;
  bool inString_ = false;
  bool afterBackslash_ = false;
  bool sawNestedObject_ = false;
  bool started_ = false;
  /// Where the arguments lie in `json_`, if they come after a known name.
  std::optional<size_t> argumentsStart_, argumentsEnd_;
  std::string arguments_;
};

bool isKnownTool(const ReplyFormat &format, std::string_view name);

} // namespace ingot::chat
