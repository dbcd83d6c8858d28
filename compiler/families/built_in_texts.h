#pragma once

#include <span>
#include <string_view>

/// The files of descriptions/, embedded by the build.
namespace ingot::family {

struct BuiltInText {
  const char *file;
  std::string_view text;
};

std::span<const BuiltInText> familyTexts();
BuiltInText commonKeysText();

} // namespace ingot::family
