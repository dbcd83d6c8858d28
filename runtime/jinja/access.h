#pragma once

#include "runtime/jinja/value.h"

/// Looking inside values, by the rules of Jinja's immutable sandbox.
namespace ingot::jinja {

/// `owner.name`: a method if there is one, else an item.
Value getAttribute(const Value &owner, std::string_view name);

/// `owner[key]`: an item if there is one, else a method.
Value getItem(const Value &owner, const Value &key);

/// The attribute alone, never an item.
Value getOnlyAttribute(const Value &owner, std::string_view name);

/// `owner[start:stop:step]`, with None for what is left out.
Value getSlice(const Value &owner, const Value &start, const Value &stop, const Value &step);

/// What a loop over `value` visits, as a value that has items().
Value toSequence(const Value &value);

size_t lengthOf(const Value &value);

/// A dict's entries as tuples.
Items pairsOf(const Entries &entries);

} // namespace ingot::jinja
