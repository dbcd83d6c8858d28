#include "runtime/text/tokenizer.h"
#include "runtime/text/unicode.h"

#include <utility>

namespace ingot {
namespace {

constexpr std::string_view kReplacementCharacter = "\xef\xbf\xbd";

} // namespace

StreamDecoder::StreamDecoder(const Tokenizer &tokenizer, bool skipSpecial, TextPosition)
    : tokenizer_(&tokenizer), skipSpecial_(skipSpecial) {}

std::string StreamDecoder::push(int32_t id) {
  using enum text::Utf8Sequence::State;
  if (skipSpecial_ && tokenizer_->isSpecial(id))
    return {};
  pending_ += tokenizer_->tokenBytes(id);
  std::string result;
  std::string_view rest = pending_;
  while (!rest.empty()) {
    const text::Utf8Sequence next = text::firstSequence(rest);
    if (next.state == Truncated)
      break;
    result += next.state == Valid ? rest.substr(0, next.size) : kReplacementCharacter;
    rest.remove_prefix(next.size);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return result;
}

std::string StreamDecoder::finish() {
  return std::string(std::exchange(pending_, {}).empty() ? "" : kReplacementCharacter);
}

} // namespace ingot
