#pragma once

#include "runtime/support/json.h"

#include <filesystem>
#include <optional>

/// Conventions shared by the readers of a model folder's files.
namespace ingot {

/// True for a dangling link too, so that a damaged hub cache is reported and not passed over.
bool isPresent(const std::filesystem::path &path);

/// Null where `object` lacks the key or is no object.
const Json &member(const Json &object, const std::string &key);

/// Configs write integers as 10000, 1e4 or 10000.0. Accepts magnitudes below 2^53.
std::optional<int64_t> wholeNumber(const Json &value);

/// Null, or an object with no keys: both stand for a setting that is not made.
bool isUnset(const Json &value);

} // namespace ingot
