#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace ingot {

using Json = nlohmann::json;

/// Parses untrusted JSON. Refuses broken syntax, deep nesting and Git LFS pointers, naming
/// `source`.
Json parseJson(std::string_view text, const std::string &source);

/// As parseJson, for a file that must hold an object.
Json readJsonObject(const std::filesystem::path &path);

/// Refuses the small text file that Git leaves in place of a large one.
void refuseLfsPointer(std::string_view content, const std::string &source);

/// A value as it was written, cut to a length that suits a message.
std::string describe(const Json &value);

} // namespace ingot
