#include "compiler/driver/chat_probe.h"

#include "runtime/support/error.h"

#include <algorithm>

namespace ingot {
namespace {

constexpr std::string_view kQuestion = "probe question";
constexpr std::string_view kAnswer = "probe answer";

flatbuffers::DetachedBuffer pack(const fb::ChatT &chat) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::Chat::Pack(builder, &chat));
  return builder.Release();
}

std::string toolList() {
  return fmt::format(
      R"([{{"type": "function", "function": {{"name": "{}", "description": "A tool.", )"
      R"("parameters": {{"type": "object", "properties": {{"key": {{"type": "string", )"
      R"("description": "A key."}}}}, "required": ["key"]}}}}}}])",
      ChatProbe::kToolName);
}

} // namespace

ChatProbe::ChatProbe(const fb::ChatT &chat, const Tokenizer &tokenizer)
    : buffer_(pack(chat)), format_(*flatbuffers::GetRoot<fb::Chat>(buffer_.data()), tokenizer),
      hasToolTemplate_(!chat.tool_template.empty()) {}

std::string ChatProbe::render(const std::string &laterMessages, bool withTools,
                              bool addsPrompt) const {
  return format_
      .render(fmt::format(R"({{"messages": [{}{{"role": "user", "content": "{}"}}{}], )"
                          R"("tools": {}, "add_generation_prompt": {}}})",
                          needsSystem_ ? R"({"role": "system", "content": "Help."}, )" : "",
                          kQuestion, laterMessages, withTools ? toolList() : "null", addsPrompt))
      .text;
}

bool ChatProbe::check() {
  std::string firstFault;
  for (const auto &[system, tools] : {std::pair{false, false}, {true, false}, {false, true}}) {
    needsSystem_ = system;
    needsTools_ = tools && !hasToolTemplate_;
    try {
      if (hasToolTemplate_)
        render("", /*withTools=*/true, /*addsPrompt=*/true);
      return render("", needsTools_, /*addsPrompt=*/true).find(kQuestion) != std::string::npos;
    } catch (const Error &error) {
      if (firstFault.empty())
        firstFault = error.what();
    }
  }
  refuse("in a trial with one message from a user, {}", firstFault);
}

std::string ChatProbe::afterAnswer() const {
  try {
    const std::string text =
        render(fmt::format(R"(, {{"role": "assistant", "content": "{}"}})", kAnswer), needsTools_,
               /*addsPrompt=*/false);
    const size_t at = text.rfind(kAnswer);
    return at == std::string::npos ? "" : text.substr(at + kAnswer.size());
  } catch (const Error &) {
    return "";
  }
}

std::optional<std::string> ChatProbe::callMessage(int calls) const {
  std::string list;
  for (int i = 0; i < calls; ++i)
    list += fmt::format(R"({}{{"id": "probe000{}", "type": "function", )"
                        R"("function": {{"name": "{}", "arguments": {{"key": "{}"}}}}}})",
                        i == 0 ? "" : ", ", i, kToolName, kArgumentValue);
  try {
    const std::string before = render("", /*withTools=*/true, /*addsPrompt=*/true);
    const std::string whole =
        render(fmt::format(R"(, {{"role": "assistant", "tool_calls": [{}]}})", list),
               /*withTools=*/true, /*addsPrompt=*/false);
    size_t start = std::ranges::mismatch(before, whole).in2 - whole.begin();
    // The two may part within a marker, as <think> and <tool_call> do.
    if (start < before.size())
      start = whole.find_last_of(" \n>]", start - std::min<size_t>(start, 1)) + 1;
    return whole.substr(start);
  } catch (const Error &) {
    return std::nullopt;
  }
}

} // namespace ingot
