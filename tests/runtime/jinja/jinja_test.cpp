#include "runtime/jinja/json.h"
#include "runtime/jinja/template.h"
#include "tests/support/errors.h"

#include <cstdlib>
#include <fstream>
#include <random>

namespace ingot::test {
namespace {

using jinja::Limits;
using jinja::Template;
using jinja::Value;

/// What make_fixtures.py wrote: the variables, and pairs of a template and its text or None.
struct Fixtures {
  Fixtures() {
    const char *other = std::getenv("INGOT_JINJA_FIXTURES");
    std::ifstream file(other ? other : "tests/runtime/jinja/fixtures.jsonl");
    for (std::string line; std::getline(file, line);)
      cases.push_back(jinja::fromJson(line, "a fixture"));
    variables = cases.at(0);
    cases.erase(cases.begin());
  }

  Value variables;
  jinja::Items cases;
};

std::string render(const std::string &source, const Limits &limits = {}) {
  return Template(source).render(jinja::Entries(), limits);
}

auto rendering(std::string source, Limits limits = {}) {
  return [source = std::move(source), limits] { render(source, limits); };
}

std::string repeated(const std::string &text, int times) {
  std::string result;
  while (times-- > 0)
    result += text;
  return result;
}

/// Sets `ns.x` to `start`, then to `next` that many times.
std::string iterated(const std::string &start, const std::string &next, int times) {
  return fmt::format("{{% set ns = namespace(x={}) %}}{{% for i in range({}) %}}"
                     "{{% set ns.x = {} %}}{{% endfor %}}",
                     start, times, next);
}

TEST(Jinja, RendersAsJinja2Does) {
  const Fixtures fixtures;
  ASSERT_GT(fixtures.cases.size(), 400U);
  for (const Value &each : fixtures.cases) {
    const std::string &source = each.items()[0].string();
    const Value &expected = each.items()[1];
    const bool fails = expected.is(jinja::Kind::None);
    try {
      const std::string text = Template(source).render(fixtures.variables);
      EXPECT_EQ(text, fails ? "(an error)" : expected.string()) << source;
    } catch (const Error &error) {
      EXPECT_TRUE(fails) << source << "\n" << error.what();
    }
  }
}

TEST(Jinja, ErrorsGiveTheLineAndTheCause) {
  EXPECT_THAT(rendering("a\n\n{{ 1 | nonesuch }}"),
              isRefused("line 3: there is no filter named 'nonesuch'"));
  EXPECT_THAT(rendering("{% if false %}\r\n{{ 1 is nonesuch }}{% endif %}"),
              isRefused("line 2: there is no test named 'nonesuch'"));
  EXPECT_THAT(rendering("\n{% for a in b %}\n\n"), isRefused("line 2: this block has no 'endfor'"));
  EXPECT_THAT(rendering("{{ 'a\n\nb' ) }}"), isRefused("line 3: expected '}}', but found ')'"));
  EXPECT_THAT(rendering("{#\n#}{% extends 'a' %}"), isRefused("line 2: the tag 'extends'"));
  EXPECT_THAT(rendering("\n\xff"), isRefused("line 2: the text is not valid UTF-8"));
  EXPECT_THAT(rendering("{% macro m() %}\n{{ a.b }}{% endmacro %}\n{{ m() }}"),
              isRefused("line 2: 'a' is undefined"));
  EXPECT_THAT(rendering("\n{{ 'a' + {}.b }}"),
              isRefused("line 2: 'dict object' has no attribute 'b'"));
  EXPECT_THAT(rendering("{{ 'a' + none }}"), isRefused("cannot apply + to 'str' and 'NoneType'"));
  EXPECT_THAT(rendering("{{ [].append(1) }}"), isRefused("may not change a list with 'append'"));
}

TEST(Jinja, RaiseExceptionKeepsItsMessage) {
  EXPECT_THAT(rendering("{{ raise_exception('No ' ~ 1) }}"),
              testing::ThrowsMessage<jinja::Raised>(testing::StrEq("No 1")));
}

TEST(Limits, BoundSteps) {
  const Limits few{.steps = 100'000};
  const auto isTooLong = isRefused("rendering takes more than 100000 steps");
  EXPECT_THAT(
      rendering("{% set r = range(999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
                few),
      isTooLong);
  // These values are small in memory, and vast to anything that walks them.
  const std::string doubled = iterated("1", "[ns.x, ns.x]", 60);
  for (const char *walk : {"{{ ns.x == ns.x }}", "{{ ns.x }}", "{{ ns.x | tojson }}",
                           "{{ [ns.x, ns.x] | sort | length }}"})
    EXPECT_THAT(rendering(doubled + walk, few), isTooLong) << walk;
  EXPECT_THAT(rendering("{{ range(9999) | unique | first }}", few), isTooLong);
}

TEST(Limits, BoundDepth) {
  const auto isTooDeep = isRefused("nests deeper than");
  EXPECT_THAT(rendering("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"), isTooDeep);
  EXPECT_THAT(rendering("{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}"), isTooDeep);
  EXPECT_THAT(rendering(iterated("1", "[ns.x]", 1000)), isTooDeep);
  EXPECT_THAT(rendering("{{ 'a' | map(*(['map'] * 1000)) | list }}"), isTooDeep);
  for (const char *opener : {"(", "[", "{1:", "-", "not ", "f(", "1 if 1 else "})
    EXPECT_THAT(rendering("{{ " + repeated(opener, 10'000)), isTooDeep) << opener;
  EXPECT_THAT(rendering(repeated("{% if 1 %}", 10'000)), isTooDeep);
  EXPECT_THAT(rendering("{% set " + repeated("(", 10'000)), isTooDeep);
  for (const char *link : {"+1", ".a", "|abs", " or 1", "()"})
    EXPECT_THAT(rendering("{{ a" + repeated(link, 10'000)), isRefused("chains more than")) << link;
  EXPECT_THAT([] { jinja::fromJson(repeated("[", 10'000), "the text"); }, isTooDeep);
}

TEST(Limits, BoundTextAndMemory) {
  const Limits small{.textBytes = 4096, .memoryBytes = 1 << 20};
  for (const std::string &source :
       {iterated("'a'", "ns.x ~ ns.x", 64), std::string("{{ 'a' * 10 ** 18 }}"),
        std::string("{{ 'a' | center(10 ** 18) }}"), std::string("{{ [1] | tojson(indent=5000) }}"),
        std::string("{% for i in range(5000) %}a{% endfor %}")})
    EXPECT_THAT(rendering(source, small), isRefused("a text grows beyond 4.0 KiB")) << source;
  for (const std::string &source :
       {iterated("[1]", "ns.x + ns.x", 64), iterated("[]", "ns.x + ['a' * 4000 ~ i]", 1000),
        iterated("1", "namespace(x=ns.x)", 20'000), std::string("{{ [1] * 10 ** 18 }}")})
    EXPECT_THAT(rendering(source, small), isRefused("more than 1.0 MiB of memory")) << source;
  EXPECT_THAT(rendering("{{ '%99999999d' % 1 }}"), isRefused("too many characters"));
  EXPECT_THAT(rendering("{{ 3 ** 10000 }}"), isRefused("beyond 64 bits"));
}

TEST(Limits, CountOnlyMemoryThatIsStillInUse) {
  EXPECT_EQ(render(iterated("''", "ns.x ~ 'abcd'", 2000) + "{{ ns.x | length }}",
                   {.memoryBytes = 1 << 18}),
            "8000");
}

TEST(Jinja, ValuesMayReferToThemselves) {
  EXPECT_EQ(render("{% set ns = namespace() %}{% set ns.me = [ns] %}{{ ns.me[0].me | length }}"),
            "1");
  EXPECT_THAT(rendering("{% set ns = namespace() %}{% for a in [1] if a %}{% set ns.l = loop %}"
                        "{% endfor %}{{ ns.l.last }}"),
              isRefused("after its loop has ended"));
}

TEST(Jinja, DamagedTemplatesRenderOrAreRefused) {
  const Fixtures fixtures;
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): failures must repeat.
  const auto anySource = [&]() -> const std::string & {
    constexpr size_t kWrittenCases = 100;
    return fixtures.cases[random() % kWrittenCases].items()[0].string();
  };
  int rendered = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string source = anySource();
    const std::string &donor = anySource();
    const std::string graft = donor.substr(random() % donor.size(), 6);
    const size_t at = random() % source.size(), removed = random() % 4;
    source.replace(at, removed, graft, 0, random() % 7);
    try {
      Template(source).render(fixtures.variables, {.steps = 100'000});
      ++rendered;
    } catch (const Error &error) {
      ASSERT_EQ(error.kind(), ErrorKind::Refused) << source;
    }
  }
  EXPECT_GT(rendered, 1000);
}

} // namespace
} // namespace ingot::test
