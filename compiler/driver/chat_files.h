#pragma once

#include "runtime/plan/plan_generated.h"

#include <filesystem>
#include <optional>

namespace ingot {

class Tokenizer;

struct ChatTemplates {
  std::filesystem::path path;
  std::string plain;
  /// Empty where `plain` serves requests with tools too.
  std::string withTools;
};

/// Jinja, or JSON with a `chat_template` key.
ChatTemplates readChatTemplates(const std::filesystem::path &file);

/// From the first of chat_template.jinja, chat_template.json and tokenizer_config.json to have one.
std::optional<ChatTemplates> findChatTemplates(const std::filesystem::path &folder);

/// Where the template for requests with tools lies, if it is a file beside chat_template.jinja.
std::filesystem::path toolTemplatePath(const std::filesystem::path &folder);

/// bos_token and its kin, in the order of their names.
std::vector<std::unique_ptr<fb::NamedTokenT>>
readSpecialTokens(const std::filesystem::path &tokenizerFolder,
                  const std::filesystem::path &modelFolder, const Tokenizer &tokenizer);

} // namespace ingot
