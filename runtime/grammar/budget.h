#pragma once

#include "runtime/support/error.h"

#include <cstdint>

namespace ingot::grammar {

/// Bounds the time and memory of compiling one grammar, whose schemas come from clients. A step is
/// about one edge of an automaton. Not thread-safe.
class Budget {
public:
  /// What is being compiled, for the message.
  void setSubject(std::string subject) { subject_ = std::move(subject); }

  void spend(uint64_t steps) {
    spent_ += steps;
    if (spent_ > kSteps)
      refuse("{} is too complex to compile. Use fewer alternatives, simpler patterns, or a smaller "
             "minLength or minItems.",
             subject_);
  }

private:
  static constexpr uint64_t kSteps = 4'000'000;
  uint64_t spent_ = 0;
  std::string subject_ = "the grammar";
};

} // namespace ingot::grammar
