#pragma once

#include "runtime/plan/plan_generated.h"
#include "runtime/support/mapped_file.h"

namespace ingot {

struct ChatInputs {
  /// As --chat-template: empty for the model's own, "none", or a file.
  std::string choice;
  std::filesystem::path modelFolder;
  std::filesystem::path tokenizerFolder;
  /// Compiled. Empty where the plan has none.
  Bytes tokenizer;
};

/// Checks the chat template and stores it in the plan, whose model must be described already, with
/// what it shows of the model's replies.
void addChat(const ChatInputs &inputs, fb::PlanT &plan);

} // namespace ingot
