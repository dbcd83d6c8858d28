#pragma once

#include "tools/server/openai/job.h"

#include <nlohmann/json_fwd.hpp>

namespace ingot::openai {

using OrderedJson = nlohmann::ordered_json;

struct ToolCall {
  int64_t index;
  /// Both are empty where a chunk continues a call.
  std::string id;
  std::string name;
  std::string arguments;
};

struct ScoredToken {
  ingot_token token;
  std::vector<ingot_token> top;
  /// Where it starts in the choice's text, in characters.
  size_t offset;
};

/// What has not been sent of a choice. Without streaming, that is all of it.
struct Unsent {
  std::string text;
  std::string reasoning;
  std::vector<ToolCall> calls;
  std::vector<int32_t> generatedIds;
  std::vector<ScoredToken> scores;
};

struct Usage {
  int64_t prompt = 0;
  int64_t cached = 0;
  int64_t generated = 0;
  int64_t reasoning = 0;
};

struct Choice {
  Unsent unsent;
  bool hasSentChunk = false;
  /// Kept only if the job returns token ids.
  std::vector<int32_t> promptIds;
  /// The echoed prompt, which scored tokens are matched to.
  std::string echo;
  /// Its characters, and those that the scored tokens have covered.
  size_t echoLength = 0;
  size_t scoredLength = 0;
  Usage usage;
  ingot_finish finish = INGOT_FINISH_NONE;
  std::optional<std::string> stopString;
  int32_t lastId = -1;
};

/// An entry of `choices`, in a whole response or in a chunk, as the job asks.
OrderedJson describeChoice(const Choice &choice, size_t index, const Job &job,
                           const api::Plan &plan);

/// What the token adds to a text. Empty if the plan has no tokenizer.
std::string_view bytesOfToken(const api::Plan &plan, int32_t id);

/// The token as valid UTF-8: its text, or `bytes:\xe2\x80` for part of a character, or
/// `token_id:7` if it has none.
std::string nameOfToken(const api::Plan &plan, int32_t id);

} // namespace ingot::openai
