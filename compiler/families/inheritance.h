#pragma once

#include "runtime/support/json.h"

namespace ingot::family {

/// A description laid over the built-in one that it `extends`, if it does.
Json withInheritedFields(const Json &description, const std::string &source);

} // namespace ingot::family
