#pragma once

#include "runtime/plan/plan.h"

#include <string>
#include <vector>

namespace ingot::dump {

struct TokenizerFacts {
  struct Token {
    int32_t id;
    std::string text;
  };

  /// The plan must have a tokenizer. Refuses a damaged one.
  explicit TokenizerFacts(const Plan &plan);

  int32_t size = 0;
  std::vector<Token> special;
  /// What it puts around a text, such as BOS.
  std::vector<Token> added;
  /// The model's.
  std::vector<Token> endOfText;
};

/// Calls `visit(name, value)` for each setting that is present.
template <typename Visit>
void forEachSetting(const fb::SamplingDefaults &defaults, Visit visit) {
  const auto add = [&](const char *name, auto value) {
    if (value)
      visit(name, *value);
  };
  add("do_sample", defaults.do_sample());
  add("temperature", defaults.temperature());
  add("top_k", defaults.top_k());
  add("top_p", defaults.top_p());
  add("min_p", defaults.min_p());
  add("repetition_penalty", defaults.repetition_penalty());
  add("max_new_tokens", defaults.max_new_tokens());
}

} // namespace ingot::dump
