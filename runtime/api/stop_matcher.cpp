#include "runtime/api/stop_matcher.h"

#include <algorithm>
#include <utility>

namespace ingot::capi {

StopMatcher::Search::Search(const std::string &sought) : string(sought), border(sought.size()) {
  for (size_t i = 1; i < string.size(); ++i)
    border[i] = after(border[i - 1], string[i]);
}

size_t StopMatcher::Search::after(size_t length, char byte) const {
  while (length > 0 && string[length] != byte)
    length = border[length - 1];
  return string[length] == byte ? length + 1 : 0;
}

StopMatcher::StopMatcher(const std::vector<std::string> &strings, bool keepStop)
    : searches_(strings.begin(), strings.end()), keepStop_(keepStop) {}

std::string StopMatcher::push(std::string_view piece) {
  if (found_)
    return {};
  for (const char byte : piece) {
    held_ += byte;
    for (Search &search : searches_) {
      search.matched = search.after(search.matched, byte);
      if (search.matched == search.string.size() && (!found_ || search.matched > found_->matched))
        found_ = &search;
    }
    if (found_) {
      held_.resize(held_.size() - (keepStop_ ? 0 : found_->matched));
      return finish();
    }
  }
  size_t undecided = 0;
  if (!keepStop_)
    for (const Search &search : searches_)
      undecided = std::max(undecided, search.matched);
  std::string clear = held_.substr(0, held_.size() - undecided);
  held_.erase(0, clear.size());
  return clear;
}

std::string StopMatcher::finish() { return std::exchange(held_, {}); }

const std::string *StopMatcher::match() const { return found_ ? &found_->string : nullptr; }

} // namespace ingot::capi
