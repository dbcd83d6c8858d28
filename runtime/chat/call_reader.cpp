#include "runtime/chat/call_reader.h"

#include "runtime/jinja/json.h"
#include "runtime/support/error.h"

#include <algorithm>

namespace ingot::chat {
namespace {

using jinja::Kind;
using jinja::Value;

/// Arguments that grow past this stream out before they are known to be well formed.
constexpr size_t kMostHeldBytes = 256;

/// None for anything but a JSON object.
Value parseObject(std::string_view text) {
  try {
    const Value value = jinja::fromJson(text, "a call");
    return value.is(Kind::Dict) ? value : Value();
  } catch (const Error &) {
    return {};
  }
}

/// Empty unless `call` names one of the tools.
std::string toolNameOf(const ReplyFormat &format, const Value &call) {
  const Value *name = call.is(Kind::Dict) ? call.findName("name") : nullptr;
  return name && name->is(Kind::String) && isKnownTool(format, name->string()) ? name->string()
                                                                               : "";
}

/// Models confuse the two usual keys.
bool holdsArguments(const ReplyFormat &format, const jinja::Entry &entry) {
  const std::string &key = entry.key.string();
  return key == format.calls.argumentsKey || key == "arguments" || key == "parameters";
}

/// None if the call has arguments that are no object, or other members in their place.
Value argumentsOf(const ReplyFormat &format, const Value &call) {
  for (const jinja::Entry &entry : call.entries())
    if (holdsArguments(format, entry))
      return entry.value.is(Kind::String) ? parseObject(entry.value.string()) : entry.value;
  return call.entries().size() == 1 ? Value(jinja::Entries()) : Value();
}

} // namespace

bool isKnownTool(const ReplyFormat &format, std::string_view name) {
  return std::ranges::find(format.toolNames, name) != format.toolNames.end();
}

CallReader::CallReader(const ReplyFormat &format, std::string name)
    : format_(format), name_(std::move(name)), isOnlyArguments_(!name_.empty()) {
  if (isOnlyArguments_)
    argumentsStart_ = 0;
}

/// This finds where a call breaks off. The parser of a whole call finds all other faults.
bool CallReader::followsJson(char byte) const {
  constexpr std::string_view kOutsideStrings = " \t\r\n{}[],:\"0123456789+-.Etruefalsn";
  return inString_ ? static_cast<unsigned char>(byte) >= ' '
                   : kOutsideStrings.find(byte) != std::string_view::npos;
}

void CallReader::track(char byte) {
  if (std::exchange(afterBackslash_, false))
    return;
  if (byte == '"')
    inString_ = !inString_;
  else if (inString_)
    afterBackslash_ = byte == '\\';
  else if (byte == '{' || byte == '[')
    ++depth_;
  else if (byte == '}' || byte == ']')
    --depth_;
}

/// Just before the first object within the call: are these the arguments of a known tool?
void CallReader::findArguments() {
  const Value head = parseObject(json_ + "0}");
  name_ = toolNameOf(format_, head);
  if (!name_.empty() && holdsArguments(format_, head.entries().back()))
    argumentsStart_ = json_.size();
}

bool CallReader::acceptWhole() {
  Value arguments = parseObject(json_);
  if (!isOnlyArguments_) {
    name_ = toolNameOf(format_, arguments);
    arguments = name_.empty() ? Value() : argumentsOf(format_, arguments);
  }
  if (!arguments.is(Kind::Dict))
    return false;
  arguments_ = jinja::toJson(arguments);
  started_ = true;
  return true;
}

CallReader::Progress CallReader::read(char byte) {
  if (!followsJson(byte))
    return Progress::Malformed;
  if (byte == '{' && !inString_ && depth_ == 1 && !isOnlyArguments_ &&
      !std::exchange(sawNestedObject_, true))
    findArguments();
  json_ += byte;
  track(byte);

  if (argumentsStart_ && !argumentsEnd_) {
    if (started_) {
      arguments_ += byte;
    } else if (format_.callsAreForced || json_.size() - *argumentsStart_ > kMostHeldBytes) {
      started_ = true;
      arguments_ = json_.substr(*argumentsStart_);
    }
    if (depth_ == (isOnlyArguments_ ? 0 : 1))
      argumentsEnd_ = json_.size();
  }
  if (depth_ > 0)
    return Progress::Reading;
  if (started_ || acceptWhole())
    return Progress::Whole;
  json_.pop_back();
  return Progress::Malformed;
}

std::string CallReader::takeArguments() { return std::exchange(arguments_, {}); }

std::string_view CallReader::unused() const {
  return std::string_view(json_).substr(started_ ? argumentsEnd_.value_or(json_.size()) : 0);
}

} // namespace ingot::chat
