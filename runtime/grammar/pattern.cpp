#include "runtime/grammar/grammar.h"

namespace ingot::grammar {
namespace {

Pattern make(Pattern::Kind kind, std::string text = {}, std::vector<Pattern> parts = {}) {
  Pattern pattern;
  pattern.kind = kind;
  pattern.text = std::move(text);
  pattern.parts = std::move(parts);
  return pattern;
}

} // namespace

Pattern Pattern::literal(std::string text) { return make(Kind::Literal, std::move(text)); }

Pattern Pattern::whitespace() { return make(Kind::Whitespace); }

Pattern Pattern::jsonObject() { return json(R"({"type": "object"})", "a JSON object"); }

Pattern Pattern::json(std::string schema, std::string source) {
  Pattern pattern = make(Kind::Json, std::move(schema));
  pattern.source = std::move(source);
  return pattern;
}

Pattern Pattern::sequence(std::vector<Pattern> parts) {
  return make(Kind::Sequence, {}, std::move(parts));
}

Pattern Pattern::choice(std::vector<Pattern> parts) {
  return make(Kind::Choice, {}, std::move(parts));
}

Pattern Pattern::repetition(Pattern part, uint32_t least, std::optional<uint32_t> most) {
  Pattern pattern = make(Kind::Repetition);
  pattern.parts.push_back(std::move(part));
  pattern.least = least;
  pattern.most = most;
  return pattern;
}

} // namespace ingot::grammar
