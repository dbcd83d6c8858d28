#pragma once

#include "runtime/grammar/char_automaton.h"

namespace ingot::grammar {

/// Adds the rule for a JSON string, with its quotes, whose value is one of `values` and has at
/// most `maxLength` characters. Its bytes are valid UTF-8, and no escape leaves a lone surrogate.
StateId addStringRule(Builder &builder, const CharAutomaton &values, uint32_t maxLength);

} // namespace ingot::grammar
