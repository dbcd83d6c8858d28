#include "runtime/device/cpu/host_memory.h"

#include "runtime/device/cpu/cgroup.h"

#include <algorithm>
#include <fstream>
#include <limits>

namespace ingot {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMeminfoUnit = 1024;

/// From a file whose lines each start with a key and a number.
std::optional<uint64_t> valueOf(const fs::path &file, std::string_view wanted) {
  std::ifstream lines(file);
  std::string key;
  for (uint64_t value = 0; lines >> key >> value;) {
    if (key == wanted)
      return value;
    lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return std::nullopt;
}

/// What the two versions of cgroups call the same things.
struct CgroupNames {
  const char *limit;
  const char *usage;
  const char *activeCache;
  const char *inactiveCache;
};

constexpr CgroupNames kVersion1{"memory.limit_in_bytes", "memory.usage_in_bytes",
                                "total_active_file", "total_inactive_file"};
constexpr CgroupNames kVersion2{"memory.max", "memory.current", "active_file", "inactive_file"};

/// Absent if the group has no limit, which version 2 spells "max".
std::optional<uint64_t> roomIn(const fs::path &folder, const CgroupNames &names) {
  uint64_t limit = 0;
  if (!(std::ifstream(folder / names.limit) >> limit))
    return std::nullopt;
  uint64_t used = 0;
  std::ifstream(folder / names.usage) >> used;
  for (const char *key : {names.activeCache, names.inactiveCache})
    used -= std::min(used, valueOf(folder / "memory.stat", key).value_or(0));
  return limit - std::min(limit, used);
}

} // namespace

std::optional<uint64_t> availableHostBytes(const fs::path &root) {
  std::optional<uint64_t> least = valueOf(root / "proc/meminfo", "MemAvailable:");
  if (least)
    *least *= kMeminfoUnit;
  for (const fs::path &folder : cgroupFolders("memory", root))
    for (const CgroupNames &names : {kVersion1, kVersion2})
      if (const auto room = roomIn(folder, names))
        least = std::min(*room, least.value_or(*room));
  return least;
}

uint64_t reclaimableHostBytes(const fs::path &meminfo) {
  const uint64_t free = valueOf(meminfo, "MemFree:").value_or(0);
  return (std::max(valueOf(meminfo, "MemAvailable:").value_or(0), free) - free) * kMeminfoUnit;
}

} // namespace ingot
