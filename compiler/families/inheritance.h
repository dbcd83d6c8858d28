#pragma once

#include "runtime/support/json.h"

#include <vector>

namespace ingot::family {

struct BuiltInFamily {
  const char *file;
  /// As it is written, without what it inherits.
  Json description;
};

/// Parsed on the first call. Thread-safe.
const std::vector<BuiltInFamily> &builtInFamilies();

/// A description laid over the built-in one that it `extends`, if it does.
Json withInheritedFields(const Json &description, const std::string &source);

} // namespace ingot::family
