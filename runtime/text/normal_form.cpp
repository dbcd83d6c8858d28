#include "runtime/text/normal_form.h"

#include "runtime/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <vector>

namespace ingot::text {
namespace {

using CodePoints = std::vector<utf8proc_int32_t>;

CodePoints decompose(std::string_view text, bool compatibility) {
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatibility ? UTF8PROC_COMPAT : 0));
  CodePoints result;
  result.reserve(text.size());
  std::array<utf8proc_int32_t, 18> parts{}; // UAX #15 bounds a character's expansion at 18.
  while (!text.empty()) {
    const Utf8Sequence next = firstSequence(text);
    const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(next.codePoint),
                                               parts.data(), std::ssize(parts), options, nullptr);
    result.insert(result.end(), parts.begin(),
                  parts.begin() + std::clamp<utf8proc_ssize_t>(count, 0, std::ssize(parts)));
    text.remove_prefix(next.size);
  }
  return result;
}

/// Sorts each run of marks by class, stably. utf8proc's own sort is quadratic in its length.
void orderMarks(CodePoints &codePoints) {
  const auto classOf = [](utf8proc_int32_t c) { return utf8proc_get_property(c)->combining_class; };
  for (auto run = codePoints.begin(); run != codePoints.end();) {
    const auto end = std::ranges::find(run, codePoints.end(), 0, classOf);
    if (!std::ranges::is_sorted(run, end, {}, classOf)) {
      std::map<int, CodePoints> byClass;
      for (const utf8proc_int32_t mark : std::span(run, end))
        byClass[classOf(mark)].push_back(mark);
      for (const auto &[combiningClass, marks] : byClass)
        run = std::ranges::copy(marks, run).out;
    }
    run = end == codePoints.end() ? end : end + 1;
  }
}

void compose(CodePoints &codePoints) {
  // utf8proc 2.8 takes this vowel for an empty final consonant, and loses it after a Hangul
  // syllable. It composes with nothing, so each one starts a separate run.
  constexpr utf8proc_int32_t kJungseongOYae = 0x11a7;
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  CodePoints result;
  for (auto run = codePoints.begin(); run != codePoints.end();) {
    const auto end = std::find(run + 1, codePoints.end(), kJungseongOYae);
    result.insert(result.end(), run, run + utf8proc_normalize_utf32(&*run, end - run, options));
    run = end;
  }
  codePoints = std::move(result);
}

} // namespace

void toNormalForm(std::string &text, fb::text::NormalizerKind kind) {
  using enum fb::text::NormalizerKind;
  if (std::ranges::all_of(text, [](char c) { return static_cast<uint8_t>(c) < 0x80; }))
    return;
  CodePoints codePoints = decompose(text, kind == Nfkc || kind == Nfkd);
  orderMarks(codePoints);
  if (kind == Nfc || kind == Nfkc)
    compose(codePoints);
  text.clear();
  for (const utf8proc_int32_t codePoint : codePoints)
    appendUtf8(text, static_cast<char32_t>(codePoint));
}

} // namespace ingot::text
