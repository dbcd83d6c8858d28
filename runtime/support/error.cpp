#include "runtime/support/error.h"

#include <cerrno>
#include <system_error>

namespace ingot {

void failWithErrno(const char *action, const std::string &subject) {
  const std::string cause = std::generic_category().message(errno);
  fail(ErrorKind::Machine, "cannot {} {}: {}", action, subject, cause);
}

} // namespace ingot
