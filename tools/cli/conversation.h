#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ingot::cli {

/// The messages of a chat: perhaps the system's, then the user's and the model's in turn. Not
/// thread-safe.
class Conversation {
public:
  explicit Conversation(std::optional<std::string> system) : system_(std::move(system)) {}

  /// The JSON of a chat request that asks `question` next. Refuses invalid UTF-8.
  std::string asking(const std::string &question) const;

  void remember(std::string question, std::string answer);

  /// False if there is none.
  bool forgetOldestTurn();

private:
  struct Turn {
    std::string question;
    std::string answer;
  };

  std::optional<std::string> system_;
  std::vector<Turn> turns_;
};

} // namespace ingot::cli
