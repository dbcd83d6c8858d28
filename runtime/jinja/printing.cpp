#include "runtime/jinja/printing.h"

#include "runtime/jinja/budget.h"
#include "runtime/jinja/strings.h"
#include "runtime/text/unicode.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <utility>

namespace ingot::jinja {
namespace {

bool isPrintable(char32_t c) {
  // The separators and the "other" categories come last, and the unassigned first.
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(c));
  return c == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

std::string quote(std::string_view text) {
  const bool onlySingles = text.find('\'') != text.npos && text.find('"') == text.npos;
  const char mark = onlySingles ? '"' : '\'';
  std::string result(1, mark);
  while (!text.empty()) {
    const char32_t c = takeCharacter(text);
    const auto code = static_cast<uint32_t>(c);
    if (c == '\\' || c == static_cast<char32_t>(mark))
      result += {'\\', static_cast<char>(c)};
    else if (const size_t named = std::u32string_view(U"\n\r\t").find(c); named != text.npos)
      result += {'\\', "nrt"[named]};
    else if (isPrintable(c))
      text::appendUtf8(result, c);
    else if (c < 0x100)
      result += fmt::format("\\x{:02x}", code);
    else
      result += c < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
  }
  return result + mark;
}

std::string spellFloat(const Value &value) {
  if (!value.exactDigits().empty())
    return std::string(value.exactDigits());
  // fmt gives the shortest digits, and turns to an exponent where Python does.
  const std::string text = fmt::format("{}", value.number());
  if (text == "-nan")
    return "nan";
  return text.find_first_of(".en") == text.npos ? text + ".0" : text;
}

void write(std::string &out, const Value &value) {
  const char *separator = "";
  switch (value.kind()) {
  case Kind::Undefined:
    return append(out, "Undefined");
  case Kind::None:
    return append(out, "None");
  case Kind::Boolean:
    return append(out, value.isTrue() ? "True" : "False");
  case Kind::Integer:
    return append(out, std::to_string(value.integer()));
  case Kind::Float:
    return append(out, spellFloat(value));
  case Kind::String:
    return append(out, value.isMarkup() ? "Markup(" + quote(value.string()) + ")"
                                        : quote(value.string()));
  case Kind::List:
  case Kind::Tuple:
    append(out, value.is(Kind::List) ? "[" : "(");
    for (const Value &item : value.items()) {
      append(out, std::exchange(separator, ", "));
      write(out, item);
    }
    if (value.is(Kind::List))
      return append(out, "]");
    return append(out, value.items().size() == 1 ? ",)" : ")");
  case Kind::Dict:
    append(out, "{");
    for (const Entry &entry : value.entries()) {
      append(out, std::exchange(separator, ", "));
      write(out, entry.key);
      append(out, ": ");
      write(out, entry.value);
    }
    return append(out, "}");
  default:
    // Python prints most of these with their addresses.
    return append(out, fmt::format("<{}>", value.typeName()));
  }
}

} // namespace

std::string toText(const Value &value) {
  if (value.is(Kind::Undefined))
    return "";
  if (!value.is(Kind::String))
    return represent(value);
  Budget::spendOnBytes(value.string().size());
  return value.string();
}

std::string represent(const Value &value) {
  std::string result;
  write(result, value);
  return result;
}

} // namespace ingot::jinja
