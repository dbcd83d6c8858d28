#pragma once

#include "runtime/support/json.h"

namespace ingot::grammar {

/// Keeps the order of keys, but finds one only by a linear search.
using OrderedJson = nlohmann::ordered_json;

/// Parses a schema's text, and refuses one that is too long, deep or wide.
OrderedJson parseSchemaDocument(std::string_view text, const std::string &source);

/// What a reference such as "#/$defs/Name" points to. Null if that is not in the document.
const OrderedJson *resolveReference(const OrderedJson &document, std::string_view reference);

} // namespace ingot::grammar
