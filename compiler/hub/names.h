#pragma once

#include <string_view>

/// Names from users and servers become paths in the cache. These keep them inside it.
namespace ingot::hub {

/// "name" or "owner/name", by the hub's rules.
bool isRepositoryName(std::string_view name);

/// Exactly `digits` lower-case hexadecimal digits.
bool isHex(std::string_view text, size_t digits);

inline bool isCommit(std::string_view text) { return isHex(text, 40); }

/// Usable as a blob's file name, with room for a suffix.
bool isSafeEtag(std::string_view etag);

/// Relative, with no empty, "." or ".." component, no backslash and no control character.
bool isSafeRelativePath(std::string_view path);

} // namespace ingot::hub
