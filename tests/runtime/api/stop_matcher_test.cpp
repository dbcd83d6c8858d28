#include "runtime/api/stop_matcher.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace ingot::capi {
namespace {

struct Cut {
  std::string text;
  std::string stop;
};

/// Tries every prefix, shortest first.
Cut plainCut(const std::string &text, const std::vector<std::string> &stops) {
  for (size_t end = 1; end <= text.size(); ++end) {
    std::string longest;
    for (const std::string &stop : stops)
      if (text.substr(0, end).ends_with(stop) && stop.size() > longest.size())
        longest = stop;
    if (!longest.empty())
      return {text.substr(0, end - longest.size()), longest};
  }
  return {text, ""};
}

std::string anyText(size_t shortest, size_t longest) {
  std::string text(*rc::gen::resize(100, rc::gen::inRange(shortest, longest + 1)), ' ');
  for (char &letter : text)
    letter = *rc::gen::element('a', 'a', 'b');
  return text;
}

RC_GTEST_PROP(StopMatcher, CutsAsAPlainSearchDoesHoweverTheTextIsSplit, (bool keepStop)) {
  const std::vector<std::string> stops = {anyText(1, 9), anyText(3, 9), anyText(5, 9)};
  StopMatcher matcher(stops, keepStop);
  std::string whole;
  std::string given;
  for (int piece = 0; piece < 12; ++piece) {
    const std::string text = anyText(0, 5);
    whole += text;
    given += matcher.push(text);
  }
  given += matcher.finish();

  const Cut expected = plainCut(whole, stops);
  RC_ASSERT(given == expected.text + (keepStop ? expected.stop : ""));
  RC_ASSERT((matcher.match() ? *matcher.match() : "") == expected.stop);
}

TEST(StopMatcher, HoldsBackOnlyWhatCouldStartAMatch) {
  StopMatcher matcher({"aab"}, /*keepStop=*/false);
  EXPECT_EQ(matcher.push("xa"), "x");
  EXPECT_EQ(matcher.push("aa"), "a");
  EXPECT_EQ(matcher.push("x"), "aax");
  EXPECT_EQ(matcher.match(), nullptr);
}

TEST(StopMatcher, SplitsNoCharacterThatSharesItsFirstByteWithAStop) {
  StopMatcher matcher({"éa"}, /*keepStop=*/false);
  EXPECT_EQ(matcher.push("è"), "è");
  EXPECT_EQ(matcher.push("é"), "");
  EXPECT_EQ(matcher.push("è"), "éè");
}

} // namespace
} // namespace ingot::capi
