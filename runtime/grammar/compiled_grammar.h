#pragma once

#include "runtime/grammar/automaton.h"
#include "runtime/grammar/vocabulary.h"

namespace ingot::grammar {

struct Grammar::Compiled {
  Automaton automaton;
  const Vocabulary::Index &vocabulary;
};

} // namespace ingot::grammar
