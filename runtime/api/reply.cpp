#include "runtime/api/reply.h"

#include <algorithm>

namespace ingot::capi {
namespace {

ingot_event_type typeOf(chat::Piece::Kind kind) {
  switch (kind) {
  case chat::Piece::Kind::Reasoning:
    return INGOT_EVENT_REASONING;
  case chat::Piece::Kind::CallStart:
    return INGOT_EVENT_TOOL_CALL;
  case chat::Piece::Kind::CallArguments:
    return INGOT_EVENT_TOOL_ARGUMENTS;
  case chat::Piece::Kind::Text:
    break;
  }
  return INGOT_EVENT_TEXT;
}

} // namespace

Reply::Reply(ReplyOptions options)
    : tokenizer_(options.tokenizer), keepSpecialTokens_(options.keepSpecialTokens),
      markerIds_(options.format.markerIds), stops_(options.stop, options.keepStop),
      parser_(std::move(options.format), options.callIdSeed) {
  // Which special tokens to skip is decided here, as some are the parser's markers.
  if (tokenizer_)
    decoder_.emplace(*tokenizer_, /*skipSpecial=*/false, TextPosition::Continuation);
}

void Reply::addFirstPromptToken(int32_t token) {
  addToken(INGOT_EVENT_PROMPT_TOKEN, {.token = token});
}

void Reply::setCounts(const TokenCounts &counts) {
  ending_.promptTokens = counts.prompt;
  ending_.cachedTokens = counts.cached;
  ending_.generatedTokens = counts.generated;
}

void Reply::add(const EngineEvent &event) {
  setCounts(event.counts);
  if (event.finish == FinishReason::Failed)
    throw Error(*event.error);
  if (event.kind == EngineEvent::Kind::PromptToken)
    addToken(INGOT_EVENT_PROMPT_TOKEN, event);
  if (event.kind == EngineEvent::Kind::Token) {
    addToken(INGOT_EVENT_TOKEN, event);
    if (event.finish != FinishReason::EndOfText && event.finish != FinishReason::StopToken)
      decode(event.token);
  }
  if (event.finish != FinishReason::NotYet || stops_.match())
    finish(event.finish);
}

void Reply::addToken(ingot_event_type type, const EngineEvent &event) {
  Event &added = events_.emplace_back(
      Event{.type = type, .token = {event.token, event.logprob.value_or(kNoLogprob)}});
  added.top.reserve(event.alternatives.size());
  for (const TokenLogprob &alternative : event.alternatives)
    added.top.push_back({alternative.token, alternative.logprob});
}

void Reply::decode(int32_t token) {
  if (decoder_ && (keepSpecialTokens_ || !tokenizer_->isSpecial(token) ||
                   std::ranges::count(markerIds_, token) != 0))
    addText(stops_.push(decoder_->push(token)));
}

void Reply::addText(std::string_view text) {
  if (!text.empty())
    addPieces(parser_.push(text));
}

void Reply::addPieces(std::vector<chat::Piece> pieces) {
  for (chat::Piece &piece : pieces) {
    if (piece.kind == chat::Piece::Kind::Reasoning)
      ending_.reasoningTokens = ending_.generatedTokens;
    events_.push_back({.type = typeOf(piece.kind),
                       .text = std::move(piece.text),
                       .toolCall = piece.callIndex,
                       .toolCallId = std::move(piece.callId)});
  }
}

void Reply::finish(FinishReason reason) {
  if (decoder_)
    addText(stops_.push(decoder_->finish()));
  addText(stops_.finish());
  addPieces(parser_.finish());
  if (const std::string *stop = stops_.match()) {
    ending_.text = *stop;
    ending_.finish = INGOT_FINISH_STOP_STRING;
  } else if (reason == FinishReason::MaxTokens) {
    ending_.finish = INGOT_FINISH_MAX_TOKENS;
  } else if (reason == FinishReason::ContextFull) {
    ending_.finish = INGOT_FINISH_CONTEXT_FULL;
  } else {
    ending_.finish = parser_.callCount() > 0 ? INGOT_FINISH_TOOL_CALLS : INGOT_FINISH_END_OF_TEXT;
  }
}

} // namespace ingot::capi
