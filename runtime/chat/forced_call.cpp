#include "runtime/chat/forced_call.h"

#include "runtime/chat/call_ids.h"
#include "runtime/jinja/json.h"

#include <fmt/core.h>

namespace ingot::chat {
namespace {

using grammar::Pattern;

/// A call of one tool, without the opener and the closer.
Pattern callOf(const Tool &tool, const CallSyntax &syntax) {
  Pattern arguments =
      Pattern::json(tool.parameters, fmt::format("tools[{}].function.parameters", tool.index));
  if (!syntax.argumentsMarker.empty()) {
    // The parser gives each call an id of its own, so any will do here.
    const std::string id =
        syntax.idMarker.empty() ? "" : syntax.idMarker + makeCallId(tool.index, syntax.idLength);
    return Pattern::sequence(
        {Pattern::literal(tool.name + id + syntax.argumentsMarker), std::move(arguments)});
  }
  const std::string head = fmt::format(R"({{"name": {}, {}:)", jinja::toJson(tool.name),
                                       jinja::toJson(syntax.argumentsKey));
  return Pattern::sequence(
      {Pattern::literal(head + " "), std::move(arguments), Pattern::literal("}")});
}

Pattern anyMore(const std::string &separator, const Pattern &part) {
  return Pattern::repetition(Pattern::sequence({Pattern::literal(separator), part}), 0,
                             std::nullopt);
}

} // namespace

Pattern forcedCallPattern(const ForcedCall &call, const CallSyntax &syntax) {
  std::vector<Pattern> choices;
  choices.reserve(call.tools.size());
  for (const Tool &tool : call.tools)
    choices.push_back(callOf(tool, syntax));
  Pattern calls = Pattern::choice(std::move(choices));
  if (syntax.inList && call.allowsSeveral)
    calls = Pattern::sequence({calls, anyMore(", ", calls)});
  if (syntax.inList)
    calls = Pattern::sequence({Pattern::literal("["), calls, Pattern::literal("]")});

  Pattern opener = Pattern::literal(syntax.opener + syntax.padding);
  // Mistral's models with a SentencePiece vocabulary write a space before the list.
  if (syntax.inList)
    opener = Pattern::sequence({std::move(opener), Pattern::whitespace()});
  const Pattern closer =
      Pattern::literal(syntax.closer.empty() ? "" : syntax.padding + syntax.closer);

  // Only at the start of a reply is a call known without its opener.
  std::vector<Pattern> parts = {Pattern::whitespace(),
                                syntax.openerOptional ? Pattern::repetition(opener, 0, 1) : opener,
                                calls, closer};
  if (call.allowsSeveral && !syntax.inList)
    parts.push_back(anyMore(syntax.padding, Pattern::sequence({opener, calls, closer})));
  return Pattern::sequence(std::move(parts));
}

} // namespace ingot::chat
