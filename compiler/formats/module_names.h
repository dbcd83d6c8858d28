#pragma once

#include "compiler/formats/format.h"
#include "compiler/formats/settings.h"
#include "runtime/text/regex.h"

namespace ingot::formats {

/// A regular expression over module names, anchored at the start as by Python's `re.match`.
/// Thread-safe.
class ModulePattern {
public:
  /// `source` is the setting that holds it, for messages.
  ModulePattern(const std::string &pattern, const Setting &source);

  /// Any of the module's names may match.
  bool matches(const MatrixRequest &request) const;

private:
  bool matchesName(const std::string &name) const;
  [[noreturn]] void refusePattern(std::string_view problem) const;

  std::string description_;
  std::optional<text::Regex> regex_;
};

/// Whether an entry of a list such as `modules_to_not_convert` gives one of the module's names: as
/// a run of the parts between its dots, or with wildcards.
bool listsModule(const std::vector<std::string> &entries, const MatrixRequest &request);

} // namespace ingot::formats
