#include "tools/cli/conversation.h"

#include "runtime/support/error.h"
#include "runtime/support/json.h"

namespace ingot::cli {

std::string Conversation::asking(const std::string &question) const {
  std::string messages;
  // Written by hand, as a Json would sort the keys, and a template may print them.
  const auto add = [&](const char *role, const std::string &content) {
    try {
      messages += fmt::format(R"({}{{"role": "{}", "content": {}}})", messages.empty() ? "" : ", ",
                              role, Json(content).dump());
    } catch (const Json::type_error &) {
      refuse("the {}'s message is not valid UTF-8", role);
    }
  };
  if (system_)
    add("system", *system_);
  for (const Turn &turn : turns_) {
    add("user", turn.question);
    add("assistant", turn.answer);
  }
  add("user", question);
  return fmt::format(R"({{"messages": [{}]}})", messages);
}

void Conversation::remember(std::string question, std::string answer) {
  turns_.push_back({std::move(question), std::move(answer)});
}

bool Conversation::forgetOldestTurn() {
  if (turns_.empty())
    return false;
  turns_.erase(turns_.begin());
  return true;
}

} // namespace ingot::cli
