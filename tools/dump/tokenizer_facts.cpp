#include "tools/dump/tokenizer_facts.h"

#include "runtime/support/error.h"
#include "runtime/text/tokenizer.h"
#include "tools/dump/wording.h"

namespace ingot::dump {

TokenizerFacts::TokenizerFacts(const Plan &plan) try {
  constexpr size_t kLongestToken = 256;
  const Tokenizer tokenizer(*plan.tokenizer());
  const auto token = [&](int32_t id) {
    return Token{id, asValidUtf8(tokenizer.tokenBytes(id).substr(0, kLongestToken))};
  };
  size = tokenizer.size();
  for (int32_t id = 0; id < size; ++id)
    if (tokenizer.isSpecial(id))
      special.push_back(token(id));
  for (const int32_t id : tokenizer.encode("", /*addSpecialTokens=*/true))
    added.push_back(token(id));
  for (const uint32_t id : list(plan.model().end_of_text_ids()))
    endOfText.push_back(token(static_cast<int32_t>(id)));
} catch (const Error &error) {
  fail(error.kind(), "{}: {}", plan.name(), error.what());
}

} // namespace ingot::dump
