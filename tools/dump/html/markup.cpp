#include "tools/dump/html/markup.h"

#include "runtime/support/text_format.h"
#include "tools/dump/wording.h"

namespace ingot::dump {

std::string Markup::spell(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(asValidUtf8(text))) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos)
      escaped += letter;
    else
      escaped += fmt::format("&#{};", static_cast<int>(letter));
  }
  return escaped;
}

} // namespace ingot::dump
