#include "tools/sim/machine/object_cache.h"

#include "runtime/support/file_descriptor.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace ingot::sim {
namespace {

constexpr size_t kChecksumDigits = 16;

std::optional<std::filesystem::path> cacheFolder() {
  if (const char *cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/')
    return std::filesystem::path(cache) / "ingot/sim";
  if (const char *home = std::getenv("HOME"); home != nullptr && *home == '/')
    return std::filesystem::path(home) / ".cache/ingot/sim";
  return std::nullopt;
}

std::string checksum(std::string_view object) {
  return fmt::format("{:016x}", XXH3_64bits(object.data(), object.size()));
}

} // namespace

std::string objectName(std::string_view settings, std::string_view source) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(source.data(), source.size(),
                                                   XXH3_64bits(settings.data(), settings.size()));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::optional<std::string> readCachedObject(const std::string &name) {
  const std::optional<std::filesystem::path> folder = cacheFolder();
  if (!folder)
    return std::nullopt;
  std::ostringstream stream;
  stream << std::ifstream(*folder / name, std::ios::binary).rdbuf();
  const std::string content = std::move(stream).str();
  if (content.size() < kChecksumDigits)
    return std::nullopt;
  std::string object = content.substr(0, content.size() - kChecksumDigits);
  if (!content.ends_with(checksum(object)))
    return std::nullopt;
  return object;
}

void writeCachedObject(const std::string &name, std::string_view object) {
  const std::optional<std::filesystem::path> folder = cacheFolder();
  if (!folder)
    return;
  std::error_code error;
  std::filesystem::create_directories(*folder, error);
  // Renamed into place, so that a reader finds all of it or nothing.
  std::string temporary = *folder / (name + ".XXXXXX");
  const FileDescriptor file(::mkstemp(temporary.data()));
  if (!file)
    return;
  const std::string content = std::string(object) + checksum(object);
  if (::write(file.get(), content.data(), content.size()) == static_cast<ssize_t>(content.size()))
    std::filesystem::rename(temporary, *folder / name, error);
  std::filesystem::remove(temporary, error);
}

} // namespace ingot::sim
