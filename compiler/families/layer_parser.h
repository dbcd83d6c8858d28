#pragma once

#include "compiler/families/object_reader.h"

namespace ingot::family {

Norm parseNorm(const ObjectReader &fields, const ObjectReader::Names &names);

/// Reads the fields `layers` and `blocks` into `family`. `modelNames` are its config keys.
void parseLayers(const ObjectReader &description, const ObjectReader::Names &modelNames,
                 Description &family);

} // namespace ingot::family
