#include "runtime/device/cpu/cgroup.h"

#include <fstream>

namespace ingot {

namespace fs = std::filesystem;

std::vector<fs::path> cgroupFolders(const std::string &controller, const fs::path &root) {
  std::vector<fs::path> folders;
  const std::string wanted = "," + controller + ",";
  std::ifstream memberships(root / "proc/self/cgroup");
  // Each line is "id:controllers:path". Version 2 lists no controllers.
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(wanted) == std::string::npos)
      continue;
    const fs::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller);
    // Walking up also finds a container's limits, whose own group is mounted as the root.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      folders.push_back(mount / group);
      if (group.empty())
        break;
    }
  }
  return folders;
}

} // namespace ingot
