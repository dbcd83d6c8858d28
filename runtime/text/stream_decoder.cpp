#include "runtime/text/decoding.h"
#include "runtime/text/tokenizer.h"
#include "runtime/text/unicode.h"

#include <utility>

namespace ingot {

StreamDecoder::StreamDecoder(const Tokenizer &tokenizer, bool skipSpecial, TextPosition position)
    : tokenizer_(&tokenizer), skipSpecial_(skipSpecial), position_(position) {
  start();
}

void StreamDecoder::start() {
  opensText_ = position_ == TextPosition::Start;
  spacesToStrip_ = opensText_ ? tokenizer_->decoding().strippedSpaces() : 0;
  pending_.clear();
}

std::string StreamDecoder::push(int32_t id) {
  using enum text::Utf8Sequence::State;
  if (!tokenizer_->hasToken(id) || (skipSpecial_ && tokenizer_->isSpecial(id)))
    return {};
  const text::Decoding &decoding = tokenizer_->decoding();
  pending_ +=
      std::exchange(opensText_, false) ? decoding.openingBytes(id) : tokenizer_->tokenBytes(id);
  std::string_view rest = pending_;
  for (; spacesToStrip_ > 0 && rest.starts_with(' '); --spacesToStrip_)
    rest.remove_prefix(1);
  if (!rest.empty())
    spacesToStrip_ = 0;

  std::string result;
  while (!rest.empty()) {
    const text::Utf8Sequence next = text::firstSequence(rest);
    if (next.state == Truncated)
      break;
    if (next.state == Valid)
      result += rest.substr(0, next.size);
    else
      decoding.appendBroken(result, next.size);
    rest.remove_prefix(next.size);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return result;
}

std::string StreamDecoder::finish() {
  std::string result;
  if (!pending_.empty())
    tokenizer_->decoding().appendBroken(result, pending_.size());
  start();
  return result;
}

} // namespace ingot
