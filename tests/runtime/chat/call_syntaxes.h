#pragma once

#include "runtime/chat/reply_parser.h"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::test {

const chat::CallSyntax kHermes = {.opener = "<tool_call>",
                                  .closer = "</tool_call>",
                                  .argumentsKey = "arguments",
                                  .padding = "\n"};
const chat::CallSyntax kLlama = {.opener = "<|python_tag|>",
                                 .argumentsKey = "parameters",
                                 .openerOptional = true,
                                 .singleCall = true};
const chat::CallSyntax kMistral = {
    .opener = "[TOOL_CALLS]", .argumentsKey = "arguments", .inList = true, .idLength = 9};
const chat::CallSyntax kMistralNamed = {
    .opener = "[TOOL_CALLS]", .argumentsMarker = "[ARGS]", .idMarker = "[CALL_ID]", .idLength = 9};
const chat::CallSyntax kGranite = {
    .opener = "<|tool_call|>", .argumentsKey = "arguments", .openerOptional = true, .inList = true};

/// A thinking model's, with the tools "add" and "now".
inline chat::ReplyFormat formatOf(const chat::CallSyntax &syntax) {
  chat::ReplyFormat format;
  format.thinkingOpener = "<think>";
  format.thinkingCloser = "</think>";
  format.toolNames = {"add", "now"};
  format.calls = syntax;
  return format;
}

/// With neighbours of one kind joined.
inline std::vector<chat::Piece> parseParts(const chat::ReplyFormat &format,
                                           const std::vector<std::string> &parts) {
  chat::ReplyParser parser(format, 1);
  std::vector<chat::Piece> joined;
  for (size_t i = 0; i <= parts.size(); ++i) {
    for (const chat::Piece &piece : i < parts.size() ? parser.push(parts[i]) : parser.finish()) {
      if (!joined.empty() && joined.back().kind == piece.kind)
        joined.back().text += piece.text;
      else
        joined.push_back(piece);
    }
  }
  return joined;
}

inline bool isAlphanumeric(std::string_view id, size_t length) {
  return id.size() == length && std::ranges::all_of(id, [](char c) { return std::isalnum(c); });
}

/// Such as "reasoning(hm) call(add) arguments({})".
inline std::string spell(const std::vector<chat::Piece> &pieces) {
  constexpr const char *kKinds[] = {"text", "reasoning", "call", "arguments"};
  std::string result;
  for (const chat::Piece &piece : pieces)
    result += fmt::format("{}{}({})", result.empty() ? "" : " ",
                          kKinds[static_cast<size_t>(piece.kind)], piece.text);
  return result;
}

} // namespace ingot::test
