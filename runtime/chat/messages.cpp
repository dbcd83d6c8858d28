#include "runtime/chat/messages.h"

#include "runtime/chat/call_ids.h"
#include "runtime/jinja/json.h"
#include "runtime/jinja/strings.h"

namespace ingot::chat {
namespace {

using jinja::Entries;
using jinja::Items;
using jinja::Kind;
using jinja::Value;

// The functions below add an entry to replace one: a repeated key keeps its place.

std::string readContent(const Field &content) {
  if (content.value().is(Kind::String))
    return content.string();
  if (!content.isNull() && !content.value().is(Kind::List))
    content.mustBe("a string, a list of text parts, or null");
  std::string text;
  for (size_t i = 0; i < content.size(); ++i) {
    const Field part = content.at(i);
    if (part["type"].string() != "text")
      part["type"].mustBe("\"text\": the model reads nothing else");
    text.append(i == 0 ? "" : "\n").append(part["text"].string());
  }
  return text;
}

Value readArguments(const Field &arguments) {
  Value value = arguments.value();
  if (value.is(Kind::String) && !jinja::stripSpace(value.string(), jinja::Side::Left).empty())
    value = jinja::fromJson(value.string(), arguments.path());
  else if (value.is(Kind::String) || arguments.isNull())
    return Entries();
  if (!value.is(Kind::Dict))
    arguments.mustBe("a JSON object, or a string that holds one");
  return value;
}

Value readCall(const Field &call, const MessageRules &rules) {
  const Field function = call["function"];
  Entries details = function.entries();
  details.push_back({"name", function["name"].string()});
  details.push_back({"arguments", readArguments(function["arguments"])});
  Entries entries = call.entries();
  entries.push_back({"function", std::move(details)});
  if (const Field id = call["id"]; !id.isNull())
    entries.push_back({"id", fitCallId(id.string(), rules.callIdLength)});
  return entries;
}

/// Clients and templates know a message's reasoning by several names.
void addReasoning(const Field &message, Entries &entries) {
  for (const char *name : {"reasoning_content", "thinking", "reasoning"}) {
    const Field reasoning = message[name];
    if (reasoning.isNull())
      continue;
    entries.push_back({"reasoning_content", reasoning.string()});
    if (message["thinking"].isNull())
      entries.push_back({"thinking", reasoning.value()});
    return;
  }
}

Value readMessage(const Field &message, const MessageRules &rules, std::string_view suffix) {
  // Templates ask whether a key is there, so null and an empty list of calls must not be.
  const Field calls = message["tool_calls"];
  Entries entries;
  for (const jinja::Entry &entry : message.entries())
    if (!entry.value.is(Kind::None) && (entry.key.string() != "tool_calls" || calls.size() > 0))
      entries.push_back(entry);

  const Field role = message["role"];
  if (role.string().empty())
    role.mustBe("a role, such as \"user\"");
  if (role.string() == "developer" && !rules.knowsDeveloperRole)
    entries.push_back({"role", "system"});
  entries.push_back({"content", readContent(message["content"]).append(suffix)});
  addReasoning(message, entries);
  if (const Field id = message["tool_call_id"]; !id.isNull())
    entries.push_back({"tool_call_id", fitCallId(id.string(), rules.callIdLength)});

  Items readCalls;
  for (size_t i = 0; i < calls.size(); ++i)
    readCalls.push_back(readCall(calls.at(i), rules));
  if (!readCalls.empty())
    entries.push_back({"tool_calls", std::move(readCalls)});
  return entries;
}

} // namespace

Items readMessages(const Field &messages, const MessageRules &rules) {
  const size_t count = messages.size();
  if (count == 0)
    messages.mustBe("a list of at least one message");
  Items result;
  for (size_t i = 0; i < count; ++i)
    result.push_back(readMessage(messages.at(i), rules, i + 1 == count ? rules.finalSuffix : ""));
  return result;
}

} // namespace ingot::chat
