#pragma once

#include "runtime/grammar/automaton.h"

#include <string>

namespace ingot::grammar {

/// Adds the rules for the values that a schema accepts, and returns those that a whole value may
/// follow. Messages start with `source`.
std::vector<StateId> addSchemaRules(Builder &builder, std::string_view schema,
                                    const std::string &source);

} // namespace ingot::grammar
