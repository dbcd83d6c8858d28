#include "runtime/api/constraint.h"

#include "runtime/support/error.h"
#include "runtime/text/tokenizer.h"

#include <algorithm>

namespace ingot::capi {
namespace {

using grammar::Grammar;
using grammar::Matcher;
using grammar::Pattern;

constexpr std::string_view kBlanks = " \t\r\n";

/// Runs two matchers side by side until the reply shows whether it thinks or answers at once.
class ReplyConstraint final : public TokenConstraint {
public:
  ReplyConstraint(const Pattern &answer, const chat::ReplyFormat &format, ConstraintTokens tokens)
      : tokens_(std::move(tokens)), answerGrammar_(tokens_.grammars.get(afterBlanks(answer))),
        closer_(format.thinkingCloser), mask_(grammar::maskWords(tokens_.vocabSize)) {
    if (format.startsInThinking)
      return;
    answer_.emplace(*answerGrammar_);
    if (!format.thinkingOpener.empty())
      opener_.emplace(Grammar(afterBlanks(Pattern::literal(format.thinkingOpener)),
                              tokens_.grammars.vocabulary()));
  }

  TokenMask allowed() override {
    if (thinking())
      allowThinking();
    else
      allowMatches();
    for (const int32_t id : tokens_.endIds)
      set(id, answer_ && answer_->mayEnd());
    if (std::ranges::all_of(mask_, [](uint32_t word) { return word == 0; }))
      refuse("no token of this model can continue the answer in the form that was asked for");
    return mask_;
  }

  void accept(int32_t token) override {
    if (thinking())
      return think(token);
    for (std::optional<Matcher> *matcher : {&answer_, &opener_})
      if (*matcher && !(*matcher)->accept(token))
        matcher->reset();
    if (opener_ && opener_->mayEnd()) {
      opener_.reset();
      answer_.reset();
    }
  }

private:
  static Pattern afterBlanks(const Pattern &pattern) {
    return Pattern::sequence({Pattern::whitespace(), pattern});
  }

  bool thinking() const { return !answer_ && !opener_; }

  void set(int32_t id, bool isAllowed) {
    const uint32_t bit = 1U << (id % 32);
    mask_[id / 32] = isAllowed ? mask_[id / 32] | bit : mask_[id / 32] & ~bit;
  }

  void allowMatches() {
    (answer_ ? answer_ : opener_)->fillMask(mask_);
    if (!answer_ || !opener_)
      return;
    std::vector<uint32_t> opening(mask_.size());
    opener_->fillMask(opening);
    std::ranges::transform(mask_, opening, mask_.begin(), std::bit_or());
  }

  /// Anything, but a token that completes the closer and goes on, as the rest would be unchecked.
  void allowThinking() {
    std::ranges::fill(mask_, ~0U);
    for (size_t begun = 1; begun < closer_.size(); ++begun) {
      if (!recent_.ends_with(closer_.substr(0, begun)))
        continue;
      const std::string_view missing = std::string_view(closer_).substr(begun);
      for (int32_t id = 0; id < tokens_.vocabSize; ++id) {
        const std::string_view bytes = tokens_.tokenizer.tokenBytes(id);
        if (bytes.starts_with(missing) &&
            bytes.find_first_not_of(kBlanks, missing.size()) != std::string_view::npos)
          set(id, false);
      }
    }
  }

  void think(int32_t token) {
    const std::string_view bytes = tokens_.tokenizer.tokenBytes(token);
    // The reply's parser does not see these either.
    if (tokens_.tokenizer.isSpecial(token) && bytes != closer_)
      return;
    recent_ += bytes;
    if (recent_.find(closer_) != std::string::npos)
      answer_.emplace(*answerGrammar_);
    recent_.erase(0, recent_.size() - std::min(recent_.size(), closer_.size()));
  }

  ConstraintTokens tokens_;
  std::shared_ptr<const Grammar> answerGrammar_;
  std::string closer_;
  std::optional<Matcher> answer_;
  std::optional<Matcher> opener_;
  /// The end of the thinking so far.
  std::string recent_;
  std::vector<uint32_t> mask_;
};

} // namespace

std::unique_ptr<TokenConstraint> constrain(const Pattern &answer, const chat::ReplyFormat &format,
                                           ConstraintTokens tokens) {
  return std::make_unique<ReplyConstraint>(answer, format, std::move(tokens));
}

} // namespace ingot::capi
