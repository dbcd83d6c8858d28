#include "runtime/device/gpu/driver_library.h"

#include "runtime/support/error.h"
#include "runtime/support/log.h"

#include <dlfcn.h>

namespace ingot {

DriverLibrary::DriverLibrary(const std::vector<std::string> &paths) {
  std::string tried;
  for (const std::string &path : paths) {
    handle_ = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_) {
      path_ = path;
      log::debug("opened {}", path);
      return;
    }
    // The library's absence needs no words, but a missing dependency of it does.
    const std::string cause = ::dlerror();
    const bool absent = cause.starts_with(path + ": cannot open shared object file: No such");
    tried += (tried.empty() ? "" : ", ") + (absent ? path : fmt::format("{} ({})", path, cause));
  }
  refuse("no driver was found (tried {}). Install one, or add its folder to LD_LIBRARY_PATH",
         tried);
}

void *DriverLibrary::find(const char *symbol) const {
  void *address = ::dlsym(handle_, symbol);
  if (!address)
    refuse("{} has no function {}. Upgrade the driver", path_, symbol);
  return address;
}

} // namespace ingot
