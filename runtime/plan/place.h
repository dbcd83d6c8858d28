#pragma once

#include "runtime/plan/kernel_abi.h"
#include "runtime/plan/metadata.h"
#include "runtime/support/error.h"

namespace ingot::validation {

/// A table's place in the metadata, with checks of its fields. It is spelled out only on failure.
struct Place {
  const Place *parent = nullptr;
  const char *name = nullptr;
  int64_t position = -1;

  std::string prefix() const {
    if (!name)
      return "";
    return (parent ? parent->prefix() : "") + name +
           (position < 0 ? "." : fmt::format("[{}].", position));
  }

  template <typename Value>
  [[noreturn]] void reject(const char *field, Value value, const std::string &why) const {
    refuse("{}{} is {}, {}", prefix(), field, value, why);
  }

  void range(const char *field, uint64_t value, uint64_t least, uint64_t most) const {
    if (value < least || value > most)
      reject(field, value,
             least == most ? fmt::format("not {}", least)
                           : fmt::format("not from {} to {}", least, most));
  }

  void index(const char *field, uint64_t value, uint64_t count) const {
    if (value >= count)
      reject(field, value, fmt::format("not below {}", count));
  }

  void multiple(const char *field, uint64_t value, uint64_t unit) const {
    if (value % unit != 0)
      reject(field, value, fmt::format("not a multiple of {}", unit));
  }

  template <typename Enum>
  void known(const char *field, Enum value) const {
    if (value > Enum::MAX)
      reject(field, static_cast<unsigned>(value), "a value that this version does not know");
  }

  /// The table's offset_bytes and size_bytes must lie within [begin, end).
  template <typename Table>
  void extent(const Table &table, uint64_t begin, uint64_t end,
              uint64_t alignment = abi::kAlignment) const {
    range("offset_bytes", table.offset_bytes(), begin, end);
    multiple("offset_bytes", table.offset_bytes(), alignment);
    range("size_bytes", table.size_bytes(), 0, end - table.offset_bytes());
  }

  template <typename List, typename Check>
  void each(const char *field, const List *entries, Check check) const {
    for (uint32_t i = 0; i < list(entries).size(); ++i)
      check(Place{this, field, i}, *entries->Get(i));
  }
};

} // namespace ingot::validation
