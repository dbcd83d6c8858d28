#include "runtime/support/json.h"
#include "runtime/support/mapped_file.h"
#include "runtime/support/text_format.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_folder.h"

#include <sys/stat.h>

namespace ingot {
namespace {

using test::isRefused;

TEST(ParseJson, NamesTheSourceAndThePlace) {
  EXPECT_THAT([] { parseJson("{\n\"a\": ", "x.json"); }, isRefused("x.json is not valid JSON"));
  EXPECT_THAT([] { parseJson("{\n\"a\": ", "x.json"); }, isRefused("line 2"));
  EXPECT_THAT([] { parseJson("version https://git-lfs.github.com/spec/v1", "x.json"); },
              isRefused("x.json is a Git LFS pointer"));
}

TEST(ParseJson, BoundsNestingButNotBracketsInStrings) {
  const std::string brackets(100000, '[');
  EXPECT_THAT([&] { parseJson(brackets, "x.json"); }, isRefused("nests deeper than 128"));
  EXPECT_EQ(parseJson("\"\\\"" + brackets + "\"", "x.json"), "\"" + brackets);
}

TEST(MappedFile, RefusesWhatIsNotAFileWithoutWaiting) {
  const test::ScratchFolder folder;
  ASSERT_EQ(::mkfifo((folder.path() / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { return MappedFile(folder.path() / "pipe"); }, isRefused("not a regular file"));
  EXPECT_THAT([&] { return MappedFile(folder.path() / "absent"); }, isRefused("does not exist"));
  EXPECT_EQ(MappedFile(folder.write("empty", "")).text(), "");
}

TEST(Printable, EscapesControlsAndKeepsLetters) {
  EXPECT_EQ(printable("a\n\x1b[2J\xc2\x9b é"), "a\\x0a\\x1b[2J\\u009b é");
}

} // namespace
} // namespace ingot
