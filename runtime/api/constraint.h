#pragma once

#include "runtime/api/grammar_cache.h"
#include "runtime/chat/reply_format.h"
#include "runtime/engine/sampling_options.h"

namespace ingot::capi {

/// What a constraint needs to know of a model's ids. What it refers to must outlive the constraint.
struct ConstraintTokens {
  const Tokenizer &tokenizer;
  const GrammarCache &grammars;
  int32_t vocabSize;
  /// The ids that end a reply.
  std::vector<int32_t> endIds;
};

/// Holds a reply to `answer`. Where `format` lets the model think first, its thinking is free, but
/// the reply cannot end there. Throws as GrammarCache::get does.
std::unique_ptr<TokenConstraint>
constrain(const grammar::Pattern &answer, const chat::ReplyFormat &format, ConstraintTokens tokens);

} // namespace ingot::capi
