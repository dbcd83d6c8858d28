#pragma once

#include "runtime/support/error.h"

#include <gmock/gmock.h>

namespace ingot::test {

/// EXPECT_THAT([&] { ... }, failsWith(kind, "part of the message")).
inline auto failsWith(ErrorKind kind, const std::string &message) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::kind, kind),
                     testing::Property(&Error::what, testing::HasSubstr(message))));
}

inline auto isRefused(const std::string &message) { return failsWith(ErrorKind::Refused, message); }

} // namespace ingot::test
