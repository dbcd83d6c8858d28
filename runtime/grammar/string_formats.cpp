#include "runtime/grammar/string_formats.h"

#include <map>

namespace ingot::grammar {
namespace {

using std::string;

// RFC 3339, from the year 1000 on and without leap seconds.
string date() {
  const string fourths = "[2468][048]|[13579][26]";
  return R"(([1-9]\d{3}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|)"
         R"((0[13578]|1[02])-31)|([1-9]\d(0[48]|)" +
         fourths + ")|(" + fourths + ")00)-02-29)";
}

string timeOfDay() {
  const string clock = R"(([01]\d|2[0-3]):[0-5]\d)";
  return clock + R"(:[0-5]\d(\.\d{1,9})?(Z|[+-])" + clock + ")";
}

string duration() {
  const string n = R"(\d{1,9})";
  const string time = fmt::format("T({0}H({0}M({0}S)?)?|{0}M({0}S)?|{0}S)", n);
  return fmt::format("P(({0}Y({0}M({0}D)?)?|{0}M({0}D)?|{0}D)({1})?|{1}|{0}W)", n, time);
}

string ipv4() { return fmt::format(R"({0}(\.{0}){{3}})", R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))"); }

// RFC 4291: eight groups, or at most seven around "::".
string ipv6() {
  const string group = "[0-9a-fA-F]{1,4}";
  string regex = fmt::format("{0}(:{0}){{7}}", group);
  const auto upTo = [&](int most) {
    return most == 0 ? "" : fmt::format("({0}(:{0}){{0,{1}}})?", group, most - 1);
  };
  for (int before = 0; before <= 7; ++before)
    regex += "|" + (before == 0 ? "" : fmt::format("{0}(:{0}){{{1}}}", group, before - 1)) +
             "::" + upTo(7 - before);
  return regex;
}

string uuid(const char *version, const char *variant) {
  return fmt::format("{0}{{8}}-{0}{{4}}-{1}{0}{{3}}-{2}{0}{{3}}-{0}{{12}}", "[0-9a-fA-F]", version,
                     variant);
}

// RFC 3986, with a named host or with no authority.
string uri() {
  const string pathChar = R"(([\w.~!$&'()*+,;=:@-]|%[0-9a-fA-F]{2}))";
  return fmt::format(R"([a-z][a-z0-9+.-]*:(//[\w.-]+(:\d{{1,5}})?|{0}+)(/{0}*)*)"
                     R"((\?({0}|[/?])*)?(#({0}|[/?])*)?)",
                     pathChar);
}

std::map<std::string_view, StringFormat> allFormats() {
  const string label = "[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?";
  const string atom = R"([\w!#$%&'*+/=?^`{|}~-]+)";
  std::map<std::string_view, StringFormat> formats = {
      {"date", {date()}},
      {"time", {timeOfDay()}},
      {"date-time", {date() + "T" + timeOfDay()}},
      {"duration", {duration()}},
      {"email", {fmt::format(R"({0}(\.{0})*@{1}(\.{1})+)", atom, label), 254}},
      {"hostname", {fmt::format(R"({0}(\.{0})*)", label), 253}},
      {"ipv4", {ipv4()}},
      {"ipv6", {ipv6()}},
      {"uri", {uri()}},
      {"uuid", {uuid("[0-9a-fA-F]", "[0-9a-fA-F]")}},
      {"uuid4", {uuid("4", "[89abAB]")}},
  };
  for (auto &[name, format] : formats)
    format.regex = "^(" + format.regex + ")$";
  // OpenAPI's and pydantic's hints on how to hold or show a value.
  for (const char *hint : {"binary", "double", "float", "int32", "int64", "password", "path"})
    formats.try_emplace(hint);
  return formats;
}

} // namespace

std::optional<StringFormat> findStringFormat(std::string_view name) {
  static const std::map<std::string_view, StringFormat> formats = allFormats();
  const auto found = formats.find(name);
  return found == formats.end() ? std::nullopt : std::optional(found->second);
}

} // namespace ingot::grammar
