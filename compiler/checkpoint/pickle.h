#pragma once

#include "compiler/checkpoint/byte_reader.h"

#include <deque>
#include <functional>
#include <set>
#include <vector>

namespace ingot {

/// What a pickle says of one object. Values may be shared and may form cycles, so a reader must
/// not follow `items` without a bound.
struct PickleValue {
  enum class Kind {
    None,
    Integer, ///< Booleans too.
    String,
    Opaque, ///< A float, bytes, or an integer beyond 64 bits: `text` is its encoding.
    Tuple,
    List,
    Dict,        ///< `items` are keys and values in turn. An OrderedDict too.
    Global,      ///< `text` is "module.name".
    Call,        ///< Never made: `items` are a Global and its Tuple of arguments.
    PersistentId ///< `items` is the id.
  };

  Kind kind;
  int64_t integer = 0;
  std::string_view text = {};
  std::vector<PickleValue *> items = {};
};

/// One pickle of protocol 2 to 5, read as data: nothing is imported or called. Time and memory
/// are bounded by a limit on its opcodes, and nothing recurses. Immutable, so thread-safe.
class Pickle {
public:
  using GlobalFilter = std::function<bool(std::string_view)>;

  /// Reads up to and including STOP, and refuses any global that `isAllowed` does not pass. Strings
  /// point into the reader's bytes.
  Pickle(ByteReader &reader, const GlobalFilter &isAllowed);
  Pickle(const Pickle &) = delete;
  Pickle &operator=(const Pickle &) = delete;

  const PickleValue &root() const { return *root_; }

  /// Each value once, whether the root reaches it or not.
  const std::deque<PickleValue> &values() const { return values_; }

private:
  class Machine;
  std::deque<PickleValue> values_;
  std::set<std::string> globals_;
  const PickleValue *root_ = nullptr;
};

/// The value under a string key. Null if there is none, or if `dict` is no Dict.
const PickleValue *findItem(const PickleValue &dict, std::string_view key);

} // namespace ingot
