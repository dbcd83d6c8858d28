#include "compiler/families/expression.h"

#include "tests/support/errors.h"

#include <rapidcheck/gtest.h>

namespace ingot::test {
namespace {

Json evaluate(const std::string &text) {
  const Json values = Json::parse(
      R"({"n": 6, "notable": true, "order": ["a", "b"], "map": {"k": [5]}, "nothing": null})");
  return family::Expression(text).evaluate(
      [&](const std::string &name) { return values.at(name); });
}

TEST(Expression, FollowsPython) {
  const std::vector<std::pair<const char *, const char *>> cases = {
      {"1 + 2 * 3", "7"},
      {" (1+2)*3 ", "9"},
      {"10 - 4 - 3", "3"},
      {"n / 4", "1.5"},
      {"-7 // 2", "-4"},
      {"-7 % 3", "2"},
      {"7 % -3", "-2"},
      {"2 ** 3 ** 2", "512"},
      {"-2 ** 2", "-4"},
      {"4 ** -0.5 * 3", "1.5"},
      {"1e4", "10000"},
      {"n == 6.0", "true"},
      {"n <= 6 and n >= 6 and not n < 6 and not n > 6", "true"},
      {"true or false and false", "true"},
      {"not notable or notable", "true"},
      {"1 if n < 0 else 2 if n < 9 else 3", "2"},
      {"order[n - 5] != 'a'", "true"},
      {"map['k'][0]", "5"},
      {"map['absent'] == null", "true"},
      {"nothing != null and nothing > 1", "false"},
      {"nothing == null or nothing > 1", "true"},
      {"1 / 0 if false else 'safe'", R"("safe")"},
  };
  for (const auto &[text, value] : cases)
    EXPECT_EQ(evaluate(text).dump(), value) << text;
}

TEST(Expression, SaysWhatIsWrong) {
  const std::vector<std::pair<std::string, const char *>> cases = {
      {"", "expected a value at the end"},
      {"1 2", R"(expected an operator at "2")"},
      {"(1", "expected `)`"},
      {"order[0", "expected `]`"},
      {"1 if true", "expected `else`"},
      {"1 + not true", "expected a value"},
      {"'open", "closing quote"},
      {"1e999", "a number in range"},
      {"1 < n < 9", "`and` between comparisons"},
      {std::string(500, '('), "expected a value"},
      {std::string(501, '('), "the limit is 500"},
      {"n % 0", "divides by zero"},
      {"10 ** 400", "no finite value"},
      {"(-1) ** 0.5", "no finite value"},
      {"nothing + 1", "null is not a number"},
      {"1 if n else 2", "6 is not true or false"},
      {"order[-1]", "has no element -1"},
      {"order[2]", "has no element 2"},
  };
  for (const auto &[text, message] : cases)
    EXPECT_THAT([&text = text] { evaluate(text); }, isRefused(message));
}

RC_GTEST_PROP(Expression, DividesSizesExactly, (uint32_t a, uint16_t b, uint32_t c)) {
  RC_PRE(c != 0U);
  const uint64_t product = uint64_t{a} * b;
  RC_ASSERT(evaluate(fmt::format("{} * {} // {}", a, b, c)).get<uint64_t>() == product / c);
  RC_ASSERT(evaluate(fmt::format("{} * {} % {}", a, b, c)).get<uint64_t>() == product % c);
}

} // namespace
} // namespace ingot::test
