#include "compiler/formats/module_names.h"

#include "runtime/support/error.h"

#include <algorithm>
#include <fnmatch.h>

namespace ingot::formats {

ModulePattern::ModulePattern(const std::string &pattern, const Setting &source)
    : description_(fmt::format("{} holds the pattern {}", source.where(), describe(pattern))) {
  try {
    regex_.emplace("\\A(?:" + pattern + ")", /*literal=*/false);
  } catch (const Error &) {
    refusePattern("is not a regular expression");
  }
}

bool ModulePattern::matches(const std::string &module) const {
  try {
    return !regex_->findAll(module).empty();
  } catch (const Error &) {
    refusePattern("backtracks too much on " + describe(module));
  }
}

void ModulePattern::refusePattern(std::string_view problem) const {
  refuse("{}, which {}. Correct the pattern.", description_, problem);
}

bool listsModule(const std::vector<std::string> &entries, const std::string &module) {
  const std::string dotted = "." + module + ".";
  return std::ranges::any_of(entries, [&](const std::string &entry) {
    return dotted.find("." + entry + ".") != std::string::npos ||
           ::fnmatch(entry.c_str(), module.c_str(), 0) == 0;
  });
}

} // namespace ingot::formats
