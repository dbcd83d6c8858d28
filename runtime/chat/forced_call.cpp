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

Pattern oneOrMore(Pattern part, const std::string &separator, bool allowsSeveral) {
  if (!allowsSeveral)
    return part;
  Pattern further = Pattern::sequence({Pattern::literal(separator), part});
  return Pattern::sequence(
      {std::move(part), Pattern::repetition(std::move(further), 0, std::nullopt)});
}

} // namespace

Pattern forcedCallPattern(const ForcedCall &call, const CallSyntax &syntax) {
  std::vector<Pattern> choices;
  choices.reserve(call.tools.size());
  for (const Tool &tool : call.tools)
    choices.push_back(callOf(tool, syntax));
  Pattern calls = Pattern::choice(std::move(choices));
  if (syntax.inList)
    calls = Pattern::sequence({Pattern::literal("["),
                               oneOrMore(std::move(calls), ", ", call.allowsSeveral),
                               Pattern::literal("]")});

  Pattern opener = Pattern::literal(syntax.opener + syntax.padding);
  const bool repeatsOpener = call.allowsSeveral && !syntax.inList;
  if (syntax.openerOptional && !repeatsOpener)
    opener = Pattern::repetition(std::move(opener), 0, 1);
  Pattern closer = Pattern::literal(syntax.closer.empty() ? "" : syntax.padding + syntax.closer);
  Pattern marked = Pattern::sequence({std::move(opener), std::move(calls), std::move(closer)});
  return Pattern::sequence(
      {Pattern::whitespace(), oneOrMore(std::move(marked), syntax.padding, repeatsOpener)});
}

} // namespace ingot::chat
