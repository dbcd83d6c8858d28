#pragma once

#include "runtime/jinja/value.h"

#include <span>

namespace ingot::jinja {

/// One call of a builtin, with the arguments in the order of its parameters.
struct Call {
  /// None for an argument that was left out.
  const Value &operator[](size_t index) const { return arguments.positional[index]; }
  bool has(size_t index) const { return (given >> index & 1) != 0; }
  Value get(size_t index, const Value &fallback) const {
    return has(index) ? (*this)[index] : fallback;
  }

  /// What a filter or a test is applied to, or what a method belongs to.
  const Value &self;
  Arguments arguments;
  uint32_t given = 0;
};

/// A filter, test, method or global function.
struct Builtin {
  std::string_view name;
  /// Such as "old new count?", where ? marks one as optional. "*" takes any arguments as they are.
  std::string_view parameters;
  Value (*run)(const Call &);
};

/// Refuses arguments that do not suit the parameters.
Value invoke(const Builtin &builtin, const Value &self, Arguments arguments);

/// Each gives null for an unknown name.
const Builtin *findFilter(std::string_view name);
const Builtin *findTest(std::string_view name);
const Builtin *findMethod(Kind owner, std::string_view name);
const Builtin *findGlobal(std::string_view name);
const Builtin *findIn(std::span<const Builtin> table, std::string_view name);

/// Each refuses an unknown name.
const Builtin &filterNamed(std::string_view name);
const Builtin &testNamed(std::string_view name);

std::span<const Builtin> scalarFilters();
std::span<const Builtin> sequenceFilters();
std::span<const Builtin> stringMethods();

/// Calls a method with positional arguments.
Value callMethod(const Value &owner, std::string_view name, Items arguments = {});

} // namespace ingot::jinja
