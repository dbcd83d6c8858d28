#include "compiler/checkpoint/safetensors.h"

#include "tests/compiler/checkpoint/safetensors_writer.h"
#include "tests/support/errors.h"

#include <rapidcheck/gtest.h>

namespace ingot::test {
namespace {

using testing::ElementsAre;

std::map<std::string, Tensor> read(const std::string &content) {
  return readSafetensors({reinterpret_cast<const uint8_t *>(content.data()), content.size()},
                         "w.safetensors");
}

std::string smallFile() {
  return safetensorsFile({{"a", {"F16", {2, 2}, "01234567"}}, {"b", {"U8", {3}, "abc"}}});
}

TEST(Safetensors, ReadsEveryTypeAsItsLibraryWritesIt) {
  const MappedFile file("tests/compiler/checkpoint/every_type.safetensors");
  const auto tensors = readSafetensors(file.bytes(), "every_type");
  using enum ScalarType;
  const std::map<std::string, ScalarType> expected = {
      {"f64", F64},     {"f32", F32},     {"f16", F16},     {"bf16", BF16},
      {"e4m3", F8E4M3}, {"e5m2", F8E5M2}, {"e8m0", F8E8M0}, {"i64", I64},
      {"i32", I32},     {"i16", I16},     {"i8", I8},       {"u64", U64},
      {"u32", U32},     {"u16", U16},     {"u8", U8},       {"bool", Bool}};
  for (const auto &[key, type] : expected) {
    EXPECT_EQ(tensors.at(key).type, type) << key;
    EXPECT_THAT(tensors.at(key).shape, ElementsAre(2, 3)) << key;
  }
  EXPECT_TRUE(std::ranges::equal(tensors.at("u8").data, std::vector{1, 2, 4, 8, 16, 32}));
  EXPECT_TRUE(std::ranges::equal(tensors.at("scalar").data, std::vector{7}));
  EXPECT_THAT(tensors.at("scalar").shape, ElementsAre());
  EXPECT_TRUE(tensors.at("empty").data.empty());
}

TEST(Safetensors, RefusesEveryCutAsCut) {
  const std::string whole = smallFile();
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THAT([&] { read(whole.substr(0, size)); }, isRefused("w.safetensors is cut short"));
}

TEST(Safetensors, NamesFilesThatAreSomethingElse) {
  EXPECT_THAT([] { read("version https://git-lfs.github.com/spec/v1\n"); }, isRefused("LFS"));
  EXPECT_THAT([] { read("<!DOCTYPE html>"); }, isRefused("not a safetensors file"));
  EXPECT_THAT([] { read(std::string(16, '\xff')); }, isRefused("not a safetensors file"));
  EXPECT_THAT([] { read(smallFile() + "x"); }, isRefused("too long"));
}

TEST(Safetensors, RefusesEachFaultyField) {
  const std::vector<std::pair<const char *, const char *>> cases = {
      {R"({"dtype": "F4"})", R"(tensor "t" has dtype "F4")"},
      {R"({"dtype": null})", "has dtype null"},
      {R"({"shape": 2})", "not a list of sizes"},
      {R"({"shape": [-1, -2]})", "not a list of sizes"},
      {R"({"shape": [2.0]})", "not a list of sizes"},
      {R"({"shape": [0, 9223372036854775808]})", "not a list of sizes"},
      // Four times this wraps round to the true size, 8.
      {R"({"shape": [4611686018427387906]})", "overflows"},
      {R"({"shape": [3]})", "needs 12 bytes of F32, but its offsets span 8"},
      {R"({"data_offsets": [8, 0]})", "not a range"},
      {R"({"data_offsets": [0]})", "not a range"},
      {R"({"data_offsets": [18446744073709551612, 4]})", "not a range"},
      {R"({"data_offsets": [4, 12]})", "leaving a gap"},
  };
  for (const auto &[change, message] : cases) {
    Json entry = Json::parse(R"({"dtype": "F32", "shape": [2], "data_offsets": [0, 8]})");
    entry.merge_patch(Json::parse(change));
    const std::string file = withHeader(Json{{"t", entry}}.dump(), "01234567");
    EXPECT_THAT([&] { read(file); }, isRefused(message));
  }
}

TEST(Safetensors, RefusesFaultyHeaders) {
  const std::vector<std::pair<const char *, const char *>> cases = {
      {"{", "the header of w.safetensors is not valid JSON"},
      {"[]", "must be a JSON object"},
      {R"({"t": 1})", "has dtype null"},
      {R"({"__metadata__": {"step": 1}})", "must map strings to strings"},
      {R"({"a": {"dtype": "U8", "shape": [2], "data_offsets": [0, 2]},
           "b": {"dtype": "U8", "shape": [1], "data_offsets": [1, 2]}})",
       "overlapping"},
      {R"({"a": {"dtype": "U8", "shape": [9223372036854775807],
                 "data_offsets": [0, 9223372036854775807]}})",
       "cut short"},
  };
  for (const auto &[header, message] : cases) {
    const std::string file = withHeader(header, "xy");
    EXPECT_THAT([&] { read(file); }, isRefused(message));
  }
}

RC_GTEST_PROP(Safetensors, DamageIsRefusedOrLeavesTensorsInsideTheFile, ()) {
  std::string file = smallFile();
  file[*rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, file.size()))] =
      *rc::gen::elementOf(std::string("0123456789-.,[]\"e\xff"));
  try {
    const auto *start = reinterpret_cast<const uint8_t *>(file.data());
    for (const auto &[name, tensor] : read(file))
      RC_ASSERT(tensor.data.data() >= start &&
                tensor.data.data() + tensor.data.size() <= start + file.size());
  } catch (const Error &error) {
    RC_ASSERT(error.kind() == ErrorKind::Refused);
  }
}

} // namespace
} // namespace ingot::test
