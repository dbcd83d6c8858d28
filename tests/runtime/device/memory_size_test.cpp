#include "tests/support/errors.h"
#include "tools/cli/memory_size.h"

namespace ingot::test {
namespace {

TEST(MemorySize, ReadsBinaryDecimalAndRelativeSizes) {
  EXPECT_EQ(parseMemorySize("24GiB", 0), 25'769'803'776U);
  EXPECT_EQ(parseMemorySize("9.6GiB", 0), 10'307'921'510U);
  EXPECT_EQ(parseMemorySize("8GB", 0), 8'000'000'000U);
  EXPECT_EQ(parseMemorySize("123", 0), 123U);
  EXPECT_EQ(parseMemorySize("40%", 1000), 400U);
}

TEST(MemorySize, TakesAnythingElseAsWrongUsage) {
  for (const char *text : {"", "GiB", "0", "-1GB", "8G", "101%", "nan", "inf", "99999999TiB"})
    EXPECT_THAT([&] { parseMemorySize(text, 1000); }, failsWith(ErrorKind::Usage, "--memory is"));
}

} // namespace
} // namespace ingot::test
