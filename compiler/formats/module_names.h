#pragma once

#include "compiler/formats/settings.h"
#include "runtime/text/regex.h"

namespace ingot::formats {

/// A regular expression over module names, anchored at the start as by Python's `re.match`.
/// Thread-safe.
class ModulePattern {
public:
  /// `source` is the setting that holds it, for messages.
  ModulePattern(const std::string &pattern, const Setting &source);

  bool matches(const std::string &module) const;

private:
  [[noreturn]] void refusePattern(std::string_view problem) const;

  std::string description_;
  std::optional<text::Regex> regex_;
};

/// Whether an entry of a list such as `modules_to_not_convert` names the module: as a run of the
/// parts between its dots, or with wildcards.
bool listsModule(const std::vector<std::string> &entries, const std::string &module);

} // namespace ingot::formats
