#pragma once

#include "compiler/families/object_reader.h"

namespace ingot::family {

/// The keys declared in `own`, and those of `inherited` that it does not declare again. Each comes
/// after the keys that its default reads.
std::vector<ConfigKey> parseConfigKeys(const ObjectReader &own, const ObjectReader &inherited);

} // namespace ingot::family
