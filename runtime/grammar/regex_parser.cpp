#include "runtime/grammar/regex.h"

#include <algorithm>
#include <optional>

namespace ingot::grammar {
namespace {

using Kind = Regex::Kind;

constexpr int kMaxDepth = 64;

CharSet normalized(CharSet ranges) {
  std::ranges::sort(ranges);
  CharSet result;
  for (const auto &[first, last] : ranges)
    if (!result.empty() && first <= result.back().second + 1)
      result.back().second = std::max(result.back().second, last);
    else
      result.emplace_back(first, last);
  return result;
}

CharSet complement(const CharSet &set) {
  CharSet result;
  char32_t next = 0;
  for (const auto &[first, last] : set) {
    if (next < first)
      result.emplace_back(next, first - 1);
    next = last + 1;
  }
  if (next <= kLastChar)
    result.emplace_back(next, kLastChar);
  return result;
}

CharSet single(char32_t c) { return {{c, c}}; }
bool isSingle(const CharSet &set) { return set.size() == 1 && set[0].first == set[0].second; }
bool isDigit(char32_t c) { return c >= '0' && c <= '9'; }

CharSet digits() { return {{'0', '9'}}; }
CharSet wordCharacters() { return {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}; }
CharSet lineEnds() { return {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}; }
CharSet spaces() {
  return {{'\t', '\r'},     {' ', ' '},       {0xa0, 0xa0},     {0x1680, 0x1680}, {0x2000, 0x200a},
          {0x2028, 0x2029}, {0x202f, 0x202f}, {0x205f, 0x205f}, {0x3000, 0x3000}, {0xfeff, 0xfeff}};
}

class Parser {
public:
  Parser(std::u32string_view source, std::string_view subject) : rest_(source), subject_(subject) {}

  Regex whole() {
    Regex regex = choice(0);
    require(rest_.empty(), "an unmatched )");
    return regex;
  }

private:
  void require(bool holds, std::string_view found) const {
    if (!holds)
      refuse("{} has {}, which is not supported. Simplify the pattern.", subject_, found);
  }

  bool take(std::u32string_view prefix) {
    const bool found = rest_.starts_with(prefix);
    rest_.remove_prefix(found ? prefix.size() : 0);
    return found;
  }

  char32_t next() {
    require(!rest_.empty(), "an unfinished escape, class or group");
    return std::exchange(rest_, rest_.substr(1)).front();
  }

  Regex choice(int depth) {
    require(depth <= kMaxDepth, "more than 64 levels of groups");
    Regex options{Kind::Choice};
    do {
      Regex &sequence = options.parts.emplace_back(Regex{Kind::Sequence});
      while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')')
        sequence.parts.push_back(quantified(atom(depth)));
    } while (take(U"|"));
    return options;
  }

  Regex quantified(Regex part) {
    Regex repetition{Kind::Repetition, {}, {}, 0, kUnbounded};
    if (take(U"+")) {
      repetition.least = 1;
    } else if (take(U"?")) {
      repetition.most = 1;
    } else if (rest_.size() > 1 && rest_[0] == '{' && isDigit(rest_[1])) {
      next();
      repetition.least = count().value_or(0);
      repetition.most = take(U",") ? count().value_or(kUnbounded) : repetition.least;
      require(take(U"}") && repetition.least <= repetition.most, "a malformed {n,m}");
    } else if (!take(U"*")) {
      return part;
    }
    take(U"?"); // Laziness does not change whether there is a match.
    repetition.parts.push_back(std::move(part));
    return repetition;
  }

  std::optional<uint32_t> count() {
    std::optional<uint64_t> value;
    while (!rest_.empty() && isDigit(rest_[0]))
      value = std::min<uint64_t>(value.value_or(0) * 10 + next() - '0', kUnbounded - 1);
    return value;
  }

  Regex atom(int depth) {
    const char32_t c = next();
    require(c != '*' && c != '+' && c != '?', "a quantifier with nothing to repeat");
    // Dialects disagree on whether {,n} is a quantifier.
    require(c != '{' || rest_.empty() || (rest_[0] != ',' && !isDigit(rest_[0])), "a stray {");
    switch (c) {
    case '^':
      return {Kind::Begin};
    case '$':
      return {Kind::End};
    case '(':
      return group(depth);
    case '.':
      return {Kind::Chars, complement(lineEnds())};
    case '[':
      return {Kind::Chars, charClass()};
    default:
      return {Kind::Chars, c == '\\' ? escape() : single(c)};
    }
  }

  Regex group(int depth) {
    require(!take(U"?=") && !take(U"?!") && !take(U"?<=") && !take(U"?<!"), "a lookaround");
    if (take(U"?<") || take(U"?P<"))
      while (next() != '>') {
      }
    else if (take(U"?"))
      require(take(U":"), "a group with flags");
    Regex inner = choice(depth + 1);
    next();
    return inner;
  }

  CharSet charClass() {
    const bool negated = take(U"^");
    const auto member = [&] { return take(U"\\") ? escape() : single(next()); };
    CharSet set;
    while (!take(U"]")) {
      require(!take(U"[:"), "a POSIX class");
      CharSet low = member();
      if (!rest_.starts_with(U"-]") && take(U"-")) {
        const CharSet high = member();
        if (isSingle(low) && isSingle(high)) {
          require(low[0].first <= high[0].first, "a range that runs backwards");
          low[0].second = high[0].first;
        } else { // As in [\w-.], the hyphen stands for itself.
          low.emplace_back('-', '-');
          low.insert(low.end(), high.begin(), high.end());
        }
      }
      set.insert(set.end(), low.begin(), low.end());
    }
    return negated ? complement(normalized(set)) : normalized(set);
  }

  CharSet escape() {
    constexpr std::u32string_view kControlNames = U"tnvfr";
    const char32_t c = next();
    if (const size_t index = kControlNames.find(c); index != std::u32string_view::npos)
      return single('\t' + index);
    switch (c) {
    case 'd':
      return digits();
    case 'D':
      return complement(digits());
    case 'w':
      return wordCharacters();
    case 'W':
      return complement(wordCharacters());
    case 's':
      return spaces();
    case 'S':
      return complement(spaces());
    case 'x':
      return single(hex(2));
    case 'u':
      return single(hex(4));
    default:
      require(!isDigit(c) && ((c | 0x20) < 'a' || (c | 0x20) > 'z'),
              fmt::format("the escape \\{}", static_cast<char>(c)));
      return single(c);
    }
  }

  char32_t hex(int length) {
    char32_t value = 0;
    for (int i = 0; i < length; ++i) {
      const char32_t c = next();
      require(isDigit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'), "a malformed \\x or \\u");
      value = value * 16 + (isDigit(c) ? c - '0' : (c | 0x20) - 'a' + 10);
    }
    require(value < kFirstSurrogate || value > kLastSurrogate, "an escaped surrogate");
    return value;
  }

  std::u32string_view rest_;
  std::string_view subject_;
};

} // namespace

Regex parseRegex(std::string_view source, const std::string &subject) {
  return Parser(codePoints(source), subject).whole();
}

} // namespace ingot::grammar
