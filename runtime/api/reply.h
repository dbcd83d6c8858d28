#pragma once

#include "runtime/api/channel.h"
#include "runtime/api/stop_matcher.h"
#include "runtime/chat/reply_parser.h"
#include "runtime/engine/request.h"
#include "runtime/text/tokenizer.h"

namespace ingot::capi {

struct ReplyOptions {
  /// Null for a reply of ids alone. It must outlive the reply.
  const Tokenizer *tokenizer = nullptr;
  std::vector<std::string> stop{};
  bool keepStop = false;
  bool keepSpecialTokens = false;
  /// By default, plain text.
  chat::ReplyFormat format{};
  uint64_t callIdSeed = 0;
};

/// Turns what the engine makes for one request into its stream's events:
///   tokens -> whole characters -> text before any stop string -> text, reasoning and tool calls.
/// Not thread-safe.
class Reply {
public:
  explicit Reply(ReplyOptions options);

  /// With prompt logprobs, the engine has no event for this token, which nothing predicts.
  void addFirstPromptToken(int32_t token);

  /// Not after the reply has ended. A stop string ends it, where the engine would go on.
  void add(const EngineEvent &event);

  /// The events that nobody has taken yet.
  std::vector<Event> &events() { return events_; }

  bool ended() const { return ending_.finish != INGOT_FINISH_NONE || ending_.status != INGOT_OK; }

  /// Its usage is up to date all along. Setting its finish or status cuts the reply short.
  Ending &ending() { return ending_; }

  void setCounts(const TokenCounts &counts);

private:
  void addToken(ingot_event_type type, const EngineEvent &event);
  void decode(int32_t token);
  void addText(std::string_view text);
  void addPieces(std::vector<chat::Piece> pieces);
  void finish(FinishReason reason);

  const Tokenizer *tokenizer_;
  bool keepSpecialTokens_;
  std::vector<int32_t> markerIds_;
  std::optional<StreamDecoder> decoder_;
  StopMatcher stops_;
  chat::ReplyParser parser_;
  std::vector<Event> events_;
  Ending ending_;
};

} // namespace ingot::capi
