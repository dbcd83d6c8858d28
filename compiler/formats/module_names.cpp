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

bool ModulePattern::matches(const MatrixRequest &request) const {
  return std::ranges::any_of(request.names(),
                             [this](const std::string &name) { return matchesName(name); });
}

bool ModulePattern::matchesName(const std::string &name) const {
  try {
    return !regex_->findAll(name).empty();
  } catch (const Error &) {
    refusePattern("backtracks too much on " + describe(name));
  }
}

void ModulePattern::refusePattern(std::string_view problem) const {
  refuse("{}, which {}. Correct the pattern.", description_, problem);
}

bool listsModule(const std::vector<std::string> &entries, const MatrixRequest &request) {
  return std::ranges::any_of(request.names(), [&](const std::string &name) {
    const std::string dotted = "." + name + ".";
    return std::ranges::any_of(entries, [&](const std::string &entry) {
      return dotted.find("." + entry + ".") != std::string::npos ||
             ::fnmatch(entry.c_str(), name.c_str(), 0) == 0;
    });
  });
}

} // namespace ingot::formats
